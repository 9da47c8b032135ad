//! Memory by index, in small blocks that come and go one at a time. So growing never copies a timer.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::error::OutOfMemory;

/// The indices that one word of bits stands for.
pub(super) const BLOCK: usize = 64;
const CACHE_LINE: usize = 64;

/// Blocks of `N` places. Whoever uses it knows which places hold a value, and drops those.
pub(super) struct Blocks<T, const N: usize> {
    /// For each block, where index 0 would be, which spares a lookup the remainder.
    origins: Vec<*mut T>,
    held: usize,
    owns: PhantomData<T>,
}

// SAFETY: the pointers lead only to its blocks, which it owns as a `Vec` would.
unsafe impl<T: Send, const N: usize> Send for Blocks<T, N> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync, const N: usize> Sync for Blocks<T, N> {}

impl<T, const N: usize> Blocks<T, N> {
    /// No origin is odd, since blocks start on a cache line and have an even size.
    const MISSING: *mut T = std::ptr::without_provenance_mut(1);

    pub fn new() -> Self {
        const { assert!(N.is_multiple_of(2)) };
        Self { origins: Vec::new(), held: 0, owns: PhantomData }
    }

    fn layout() -> Layout {
        let size = size_of::<[T; N]>().max(1);
        Layout::from_size_align(size, align_of::<T>().max(CACHE_LINE)).expect("a block is small")
    }

    /// The places in all the blocks that are there.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.held * N
    }

    #[inline(always)]
    pub fn has(&self, index: usize) -> bool {
        self.origins.get(index / N).is_some_and(|&origin| origin != Self::MISSING)
    }

    /// Sees to it that the block of `index` is there. Its memory is not touched.
    #[inline(always)]
    pub fn provide(&mut self, index: usize) -> Result<(), OutOfMemory> {
        if self.has(index) { Ok(()) } else { self.allocate(index / N) }
    }

    #[cold]
    fn allocate(&mut self, number: usize) -> Result<(), OutOfMemory> {
        extend_to(&mut self.origins, number + 1, || Self::MISSING)?;
        // SAFETY: the layout is not empty.
        let block = unsafe { alloc::alloc(Self::layout()) };
        if block.is_null() {
            return Err(OutOfMemory);
        }
        self.origins[number] = block.cast::<T>().wrapping_sub(number * N);
        self.held += 1;
        Ok(())
    }

    /// Frees the block of `index`, if it is there.
    pub fn free(&mut self, index: usize) {
        if self.has(index) {
            let origin = std::mem::replace(&mut self.origins[index / N], Self::MISSING);
            // SAFETY: this is what `allocate` got, and nothing leads to it any more.
            unsafe { alloc::dealloc(origin.wrapping_add(index / N * N).cast(), Self::layout()) };
            self.held -= 1;
        }
    }

    /// Frees the blocks in which no run of [`BLOCK`] indices is `wanted`, by its first.
    pub fn retain(&mut self, wanted: impl Fn(usize) -> bool) {
        let starts = (0..self.origins.len()).map(|number| number * N);
        let is_unwanted = |&start: &usize| !(start..start + N).step_by(BLOCK).any(&wanted);
        starts.filter(is_unwanted).for_each(|start| self.free(start));
        let last = self.origins.iter().rposition(|&origin| origin != Self::MISSING);
        self.origins.truncate(last.map_or(0, |last| last + 1));
        shrink_to(&mut self.origins, 0);
    }

    /// # Safety
    ///
    /// The block of `index` is there.
    #[inline(always)]
    pub unsafe fn address(&self, index: usize) -> *mut T {
        // SAFETY: promised by the caller.
        unsafe { self.origins.get_unchecked(index / N) }.wrapping_add(index)
    }

    /// # Safety
    ///
    /// The block of `index` is there.
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> &MaybeUninit<T> {
        // SAFETY: promised by the caller; the borrow of `self` covers the block.
        unsafe { &*self.address(index).cast() }
    }

    /// # Safety
    ///
    /// The block of `index` is there.
    #[inline(always)]
    pub unsafe fn get_mut(&mut self, index: usize) -> &mut MaybeUninit<T> {
        // SAFETY: as for `get`.
        unsafe { &mut *self.address(index).cast() }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        if let Some(origin) = self.origins.get(index / N) {
            prefetch(origin.wrapping_add(index));
        }
    }

    pub fn bytes(&self) -> usize {
        self.held * Self::layout().size() + self.origins.capacity() * size_of::<usize>()
    }
}

impl<T, const N: usize> Drop for Blocks<T, N> {
    fn drop(&mut self) {
        (0..self.origins.len()).for_each(|number| self.free(number * N));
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
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: a prefetch reads nothing that the program can see and cannot fault.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", not(miri)))))]
    let _ = address;
}

/// Keeps the branch that calls it out of the common case's way.
#[cold]
pub(crate) fn rarely() {}
