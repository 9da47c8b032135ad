use std::ops::{Index, IndexMut};

use super::{prefetch, try_shrink};
use crate::error::OutOfMemory;

/// An array in pages of `2^SHIFT` items, so that growing never copies more than one page.
///
/// Each page has a length of its own: a user may fill them in order, or leave holes.
pub(crate) struct Pages<T, const SHIFT: u32> {
    pages: Vec<Vec<T>>,
}

impl<T, const SHIFT: u32> Pages<T, SHIFT> {
    pub const PAGE: usize = 1 << SHIFT;

    pub const fn new() -> Self {
        Self { pages: Vec::new() }
    }

    #[inline(always)]
    fn split(index: u32) -> (usize, usize) {
        ((index >> SHIFT) as usize, index as usize & (Self::PAGE - 1))
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&T> {
        let (page, offset) = Self::split(index);
        self.pages.get(page)?.get(offset)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        let (page, offset) = Self::split(index);
        self.pages.get_mut(page)?.get_mut(offset)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: u32) {
        let (page, offset) = Self::split(index);
        if let Some(page) = self.pages.get(page) {
            prefetch(page.as_ptr().wrapping_add(offset));
        }
    }

    /// Makes room for the items of `index`'s page, up to and including that one.
    pub fn make_room(&mut self, index: u32) -> Result<(), OutOfMemory> {
        let (number, offset) = Self::split(index);
        if number >= self.pages.len() {
            self.pages.try_reserve(number + 1 - self.pages.len())?;
            self.pages.resize_with(number + 1, Vec::new);
        }
        let page = &mut self.pages[number];
        if offset >= page.capacity() {
            page.try_reserve_exact(Self::page_room(number, offset + 1) - page.len())?;
        }
        Ok(())
    }

    /// Adds a page with room for just this many items.
    pub fn add_page(&mut self, items: usize) -> Result<(), OutOfMemory> {
        let mut page = Vec::new();
        page.try_reserve_exact(items)?;
        self.pages.try_reserve(1)?;
        self.pages.push(page);
        Ok(())
    }

    /// Only the first page starts small, which is all that a small wheel needs.
    fn page_room(number: usize, items: usize) -> usize {
        match (number, items) {
            (_, 0) => 0,
            (0, _) => items.next_power_of_two(),
            _ => Self::PAGE,
        }
    }

    /// Makes room for all the items in `from..to`.
    pub fn make_room_between(&mut self, from: usize, to: usize) -> Result<(), OutOfMemory> {
        for number in from >> SHIFT..to.div_ceil(Self::PAGE) {
            self.make_room(((number + 1) << SHIFT).min(to) as u32 - 1)?;
        }
        Ok(())
    }

    /// Appends `item` to its page, where `index` must come next and must have room.
    #[inline]
    pub fn push(&mut self, index: u32, item: T) {
        let (page, offset) = Self::split(index);
        let page = &mut self.pages[page];
        debug_assert!(offset == page.len() && offset < page.capacity());
        page.push(item);
    }

    /// Removes the last item of `index`'s page.
    #[inline]
    pub fn pop(&mut self, index: u32) -> T {
        self.pages[Self::split(index).0].pop().expect("the page holds an item")
    }

    /// Frees the room that holds no item and lies at or beyond index `keep`.
    pub fn shrink(&mut self, keep: usize) {
        for (number, page) in self.pages.iter_mut().enumerate() {
            let kept = keep.saturating_sub(number << SHIFT).min(Self::PAGE);
            try_shrink(page, Self::page_room(number, kept.max(page.len())));
        }
        while self.pages.pop_if(|page| page.capacity() == 0).is_some() {}
        try_shrink(&mut self.pages, 0);
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub fn page(&self, number: usize) -> &[T] {
        self.pages.get(number).map_or(&[], Vec::as_slice)
    }

    pub fn bytes(&self) -> usize {
        let items: usize = self.pages.iter().map(Vec::capacity).sum();
        items * size_of::<T>() + self.pages.capacity() * size_of::<Vec<T>>()
    }
}

impl<T, const SHIFT: u32> Index<u32> for Pages<T, SHIFT> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        self.get(index).expect("the index is in use")
    }
}

impl<T, const SHIFT: u32> IndexMut<u32> for Pages<T, SHIFT> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        self.get_mut(index).expect("the index is in use")
    }
}
