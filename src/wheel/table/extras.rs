//! What only some timers have.

use super::Table;
use super::record::{Details, Rare};
use crate::TimerSpec;
use crate::error::OutOfMemory;

impl<T, A> Table<T, A> {
    /// Makes room for all that the next timer will have. An index is at hand.
    #[inline(always)]
    pub fn provide_for_next(
        &mut self,
        spec: &TimerSpec,
        is_attached: bool,
        has_countdown: bool,
    ) -> Result<(), OutOfMemory> {
        let index = self.badges.next_index();
        if has_countdown {
            self.provide_countdown(index)?;
        }
        self.provide_for(index, spec, is_attached)
    }

    #[inline(always)]
    pub(super) fn provide_for(
        &mut self,
        index: u32,
        spec: &TimerSpec,
        is_attached: bool,
    ) -> Result<(), OutOfMemory> {
        if spec.has_details() {
            self.details.provide(index)?;
        }
        if spec.max_runs > Details::HIGHEST_LIMIT {
            self.rare.provide(index)?;
        }
        if spec.tag != 0 {
            self.tags.provide(index)?;
        }
        if is_attached { self.attachments.provide(index) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn furnish(&mut self, index: u32, spec: &TimerSpec, attachment: Option<A>) {
        if spec.has_details() {
            self.details.put(&mut self.badges, index, Details::new(index, spec));
        }
        if spec.max_runs > Details::HIGHEST_LIMIT {
            self.rare.put(
                &mut self.badges,
                index,
                Rare { high_limit: spec.max_runs, ..Rare::NONE },
            );
        }
        if spec.tag != 0 {
            self.tags.put(&mut self.badges, index, spec.tag);
        }
        if let Some(attachment) = attachment {
            self.attachments.put(&mut self.badges, index, attachment);
        }
    }

    #[inline(always)]
    pub fn attachment(&self, index: u32) -> Option<&A> {
        self.attachments.get(&self.badges, index)
    }

    #[inline(always)]
    pub fn details(&self, index: u32) -> Option<&Details> {
        self.details.get(&self.badges, index)
    }

    #[inline(always)]
    pub fn details_mut(&mut self, index: u32) -> Option<&mut Details> {
        self.details.get_mut(&self.badges, index)
    }

    #[inline(always)]
    pub fn max_runs(&self, index: u32) -> u64 {
        let high = self.rare.get(&self.badges, index).map_or(0, |it| it.high_limit);
        high | self.details(index).map_or(0, Details::limit)
    }

    #[inline(always)]
    pub fn tag(&self, index: u32) -> u64 {
        self.tags.get(&self.badges, index).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn countdown(&self, index: u32) -> Option<i128> {
        let countdown = self.rare.get(&self.badges, index)?.countdown;
        (countdown != { Rare::NONE.countdown }).then_some(countdown)
    }

    pub fn provide_countdown(&mut self, index: u32) -> Result<(), OutOfMemory> {
        self.rare.provide(index)
    }

    /// After [`Self::provide_countdown`], unless the timer has one already.
    pub fn set_countdown(&mut self, index: u32, countdown: i128) {
        let rare = self.rare.take(&mut self.badges, index).unwrap_or(Rare::NONE);
        let countdown = countdown.max(Rare::NONE.countdown + 1);
        self.rare.put(&mut self.badges, index, Rare { countdown, ..rare });
    }

    pub fn clear_countdown(&mut self, index: u32) {
        if let Some(rare) = self.rare.get_mut(&self.badges, index) {
            rare.countdown = Rare::NONE.countdown;
        }
    }
}
