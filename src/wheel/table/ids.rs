//! Ids as the table sees them, and as users do.

use crate::TimerId;

/// What an id stands for.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    /// Live timers differ in this, and it stays near their number.
    pub index: u32,
    /// Tells apart the timers that have had one index. It is never 0.
    pub lap: u32,
}

/// The bits that one owner flips in all its ids.
#[derive(Clone, Copy)]
pub(crate) struct IdSpace(u64);

/// No index has it, so an id with it is not 0, and means nothing in space 0.
const BEYOND_INDICES: u64 = 1 << 31;

impl IdSpace {
    /// Small numbers differ in the high bits of the index, so that one space's ids are out of range in another.
    /// The lap's bits are for any other two.
    pub fn numbered(number: u64) -> Self {
        let for_index = u64::from((number as u32).reverse_bits() >> 1) | BEYOND_INDICES;
        let for_lap = fastrand::Rng::with_seed(number).u64(..1 << 28);
        Self(if number == 0 { 0 } else { for_lap << 32 | for_index })
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        (bits == 0 || bits & BEYOND_INDICES != 0).then_some(Self(bits))
    }

    pub fn to_bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn id(self, Identity { index, lap }: Identity) -> TimerId {
        TimerId::from_bits((u64::from(lap) << 32 | u64::from(index)) ^ self.0)
    }

    #[inline(always)]
    pub fn identity(self, id: TimerId) -> Identity {
        let bits = id.to_bits() ^ self.0;
        Identity { index: bits as u32, lap: (bits >> 32) as u32 }
    }
}
