//! Where a randomised test gets its decisions: a seed, or a fuzzer's bytes.

/// A source of decisions.
pub trait Source {
    /// A number in `0..=max`.
    fn up_to(&mut self, max: u64) -> u64;

    /// Whether the source has run dry, after which it gives only zeros.
    fn is_spent(&self) -> bool {
        false
    }
}

impl Source for fastrand::Rng {
    fn up_to(&mut self, max: u64) -> u64 {
        self.u64(0..=max)
    }
}

/// Each decision takes as few bytes as its range needs.
impl Source for std::vec::IntoIter<u8> {
    fn up_to(&mut self, max: u64) -> u64 {
        let width = (u64::BITS - max.leading_zeros()).div_ceil(8) as usize;
        let value = self.take(width).fold(0, |n, byte| n << 8 | u64::from(byte));
        max.checked_add(1).map_or(value, |range| value % range)
    }

    fn is_spent(&self) -> bool {
        self.len() == 0
    }
}

/// Convenient shapes of decision over any [`Source`].
pub struct Choices(Box<dyn Source>);

impl Choices {
    pub fn from_seed(seed: u64) -> Self {
        Self(Box::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(Box::new(bytes.into_iter()))
    }

    pub fn is_spent(&self) -> bool {
        self.0.is_spent()
    }

    pub fn up_to(&mut self, max: u64) -> u64 {
        self.0.up_to(max)
    }

    pub fn index(&mut self, len: usize) -> usize {
        self.up_to(len as u64 - 1) as usize
    }

    /// False for a spent source, unless `n` is 1.
    pub fn one_in(&mut self, n: u64) -> bool {
        self.up_to(n - 1) == n - 1
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    /// A number below `2^bits`, for `bits` up to 63.
    pub fn bits(&mut self, bits: u32) -> i64 {
        self.up_to((1 << bits) - 1) as i64
    }

    /// Like [`Self::bits`], but every order of magnitude is as likely as another.
    pub fn magnitude(&mut self, bits: u32) -> i64 {
        let bits = self.up_to(bits.into()) as u32;
        self.bits(bits)
    }
}
