//! Memory by index, in small blocks that come and go one at a time. So growing never copies a timer.

use std::mem::MaybeUninit;

use crate::error::OutOfMemory;

pub(super) const BLOCK: usize = 64;

/// Whoever uses it knows which places hold a value, and drops those.
pub(super) struct Blocks<T> {
    blocks: Vec<Option<Box<[MaybeUninit<T>; BLOCK]>>>,
    held: usize,
}

impl<T> Blocks<T> {
    pub const fn new() -> Self {
        Self { blocks: Vec::new(), held: 0 }
    }

    /// The places in all the blocks that are there.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.held * BLOCK
    }

    #[inline(always)]
    pub fn has(&self, index: usize) -> bool {
        matches!(self.blocks.get(index / BLOCK), Some(Some(_)))
    }

    /// Sees to it that the block of `index` is there. Its memory is not touched.
    #[inline(always)]
    pub fn provide(&mut self, index: usize) -> Result<(), OutOfMemory> {
        if self.has(index) { Ok(()) } else { self.allocate(index / BLOCK) }
    }

    #[cold]
    fn allocate(&mut self, number: usize) -> Result<(), OutOfMemory> {
        extend_to(&mut self.blocks, number + 1, || None)?;
        let mut block = Vec::new();
        block.try_reserve_exact(BLOCK)?;
        block.resize_with(BLOCK, MaybeUninit::uninit);
        self.blocks[number] = block.into_boxed_slice().try_into().ok();
        self.held += 1;
        Ok(())
    }

    /// Frees the block of `index`, if it is there.
    pub fn free(&mut self, index: usize) {
        let block = self.blocks.get_mut(index / BLOCK).and_then(Option::take);
        self.held -= usize::from(block.is_some());
    }

    /// Frees the blocks whose first index is not `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(usize) -> bool) {
        let starts = (0..self.blocks.len()).map(|number| number * BLOCK);
        starts.filter(|&start| !wanted(start)).for_each(|start| self.free(start));
        let length = self.blocks.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        self.blocks.truncate(length);
        shrink_to(&mut self.blocks, 0);
    }

    /// # Safety
    ///
    /// The block of `index` is there.
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> &MaybeUninit<T> {
        // SAFETY: promised by the caller.
        let block = unsafe { self.blocks.get_unchecked(index / BLOCK).as_ref().unwrap_unchecked() };
        &block[index % BLOCK]
    }

    /// # Safety
    ///
    /// The block of `index` is there.
    #[inline(always)]
    pub unsafe fn get_mut(&mut self, index: usize) -> &mut MaybeUninit<T> {
        // SAFETY: promised by the caller.
        let block =
            unsafe { self.blocks.get_unchecked_mut(index / BLOCK).as_mut().unwrap_unchecked() };
        &mut block[index % BLOCK]
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        if let Some(Some(block)) = self.blocks.get(index / BLOCK) {
            prefetch(&block[index % BLOCK]);
        }
    }

    pub fn bytes(&self) -> usize {
        self.room() * size_of::<T>() + self.blocks.capacity() * size_of::<usize>()
    }
}

/// Lengthens a vector if it is shorter, with an eighth to spare.
pub(super) fn extend_to<T>(
    vec: &mut Vec<T>,
    length: usize,
    fill: impl FnMut() -> T,
) -> Result<(), OutOfMemory> {
    if length > vec.capacity() {
        vec.try_reserve_exact(length + length / 8 - vec.len())?;
    }
    vec.resize_with(length.max(vec.len()), fill);
    Ok(())
}

/// Gives back a vector's room beyond `capacity`, unless even that cannot be allocated.
pub(super) fn shrink_to<T>(vec: &mut Vec<T>, capacity: usize) {
    let capacity = capacity.max(vec.len());
    let mut smaller = Vec::new();
    if capacity < vec.capacity() && smaller.try_reserve_exact(capacity).is_ok() {
        smaller.append(vec);
        *vec = smaller;
    }
}

/// The places of the bits that are set, lowest first.
#[inline(always)]
pub(super) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// Asks the processor to start loading `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see and cannot fault; x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
