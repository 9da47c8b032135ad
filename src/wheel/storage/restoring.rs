//! Taking a table apart to save it, and putting it together from numbers that cannot be trusted.

use std::ops::Range;

use super::table::{PAGE, Table};
use super::{GROWTH, MAX_RECORDS, Record};
use crate::error::OutOfMemory;

pub(crate) const WORDS_PER_PAGE: usize = PAGE / 64;

impl<T> Table<T> {
    pub fn first_generations(&self) -> &[u32] {
        &self.first_generations
    }

    pub fn recent_vacancies(&self) -> &[u32] {
        self.vacancies.recent()
    }

    /// Up to the last that has a record: each page's first index, records, and bits of the other vacancies.
    pub fn pages(
        &self,
    ) -> impl ExactSizeIterator<Item = (u32, &[Record<T>], impl Iterator<Item = u64>)> {
        let last = (0..self.records.page_count()).rfind(|&it| !self.records.page(it).is_empty());
        (0..last.map_or(0, |last| last + 1)).map(|number| {
            let words = number * WORDS_PER_PAGE..(number + 1) * WORDS_PER_PAGE;
            (
                (number * PAGE) as u32,
                self.records.page(number),
                words.map(|it| self.vacancies.word(it)),
            )
        })
    }

    /// False if they are not valid.
    pub fn restore_generations(
        &mut self,
        generations: impl ExactSizeIterator<Item = u32>,
    ) -> Result<bool, OutOfMemory> {
        self.first_generations.try_reserve_exact(generations.len())?;
        self.first_generations.extend(generations);
        let is_valid = |generation| (1..Record::<T>::GENERATIONS).contains(generation);
        Ok(self.first_generations.len() <= MAX_RECORDS / PAGE
            && self.first_generations.iter().all(is_valid))
    }

    /// Makes just enough room for a page, and returns the indices to restore, in order. `None`: not valid.
    pub fn restore_page(
        &mut self,
        number: u32,
        length: u32,
        vacancies: impl Iterator<Item = u64>,
    ) -> Result<Option<Range<u32>>, OutOfMemory> {
        let (number, length) = (number as usize, length as usize);
        if number >= self.first_generations.len() || length > PAGE || !length.is_multiple_of(GROWTH)
        {
            return Ok(None);
        }
        self.records.add_page(length)?;
        self.vacancies.reserve((number + 1) * PAGE)?;
        for (word, bits) in
            (number * WORDS_PER_PAGE..).zip(vacancies).filter(|&(_, bits)| bits != 0)
        {
            self.vacancies.insert(word, bits);
        }
        self.len += length;
        self.large |= self.len > PAGE;
        Ok(Some((number * PAGE) as u32..(number * PAGE + length) as u32))
    }

    #[inline]
    pub fn restore_record(&mut self, index: u32, record: Record<T>) {
        self.records.push(index, record);
    }

    /// False unless every vacant record, and no other, is offered exactly once: by the pages' bits, as
    /// `recent`, or as one of the few `withheld`.
    pub fn restore_vacancies(
        &mut self,
        recent: impl ExactSizeIterator<Item = u32> + Clone,
        withheld: impl ExactSizeIterator<Item = u32>,
    ) -> Result<bool, OutOfMemory> {
        if !self.vacancies.restore_recent(recent.clone()) {
            return Ok(false);
        }
        let mut few = Vec::new();
        few.try_reserve_exact(recent.len() + withheld.len())?;
        few.extend(recent.chain(withheld));
        few.sort_unstable();
        let mut few = few.into_iter().peekable();
        let agrees = self.pages().all(|(start, records, words)| {
            let mut groups = records.chunks(64);
            words.zip((start..).step_by(64)).all(|(bits, first)| {
                let group = (first..).zip(groups.next().unwrap_or_default());
                let others =
                    group.filter(|(index, it)| it.is_vacant() && few.next_if_eq(index).is_none());
                bits == others.fold(0, |bits, (index, _)| bits | 1 << (index % 64))
            })
        });
        Ok(agrees && few.next().is_none())
    }
}
