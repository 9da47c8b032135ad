//! A [`Wheel`]'s calls on a whole group.

use super::Wheel;
use super::driver::Driver;
use super::engine::ClockChange;
use crate::{Error, GroupInfo, Moved, Time};

impl<T> Wheel<T> {
    /// Cancels a group's timers, and returns how many it has. Its clock is an ordinary one again.
    pub fn cancel_group(&mut self, group: u64) -> usize {
        Driver::cancel_group(self, group)
    }

    /// [`pause`](Self::pause) for each of a group's present timers. Returns how many it has.
    pub fn pause_group(&mut self, group: u64) -> usize {
        self.engine.set_group_paused(group, true)
    }

    /// [`resume`](Self::resume) for each of a group's timers, in order of joining. Returns how many it has.
    pub fn resume_group(&mut self, group: u64) -> usize {
        self.engine.set_group_paused(group, false)
    }

    /// Stops a group's clock until each freeze has been thawed. That covers the timers that join later, and leaves
    /// their own pauses alone. Returns when it took effect.
    ///
    /// During a run, a change to a clock takes effect at that run's `due`, though never before the clock's last
    /// change. Otherwise it takes effect now. Fails on group 0, or for memory.
    ///
    /// ```
    /// # use timewheel::{TimerSpec, Wheel};
    /// let (mut wheel, orc) = (Wheel::new(), 7);
    /// let cast = wheel.add(TimerSpec::after(500).group(orc), "cast")?;
    /// wheel.schedule(100, "stun")?;
    /// wheel.advance(600, |wheel, _| assert_eq!(wheel.freeze_group(orc), Ok(100)));
    /// assert_eq!(wheel.remaining(cast), Some(400));
    /// # Ok::<(), timewheel::Error>(())
    /// ```
    pub fn freeze_group(&mut self, group: u64) -> Result<Time, Error> {
        self.engine.change_clock(group, ClockChange::Freeze).map(Option::unwrap_or_default)
    }

    /// Takes back one freeze. Returns when that took effect, or `None` if the group is not frozen.
    pub fn thaw_group(&mut self, group: u64) -> Result<Option<Time>, Error> {
        self.engine.change_clock(group, ClockChange::Thaw)
    }

    /// Makes a group's clock run at exactly this ratio to the wheel's, each term from 1 to 1,000,000.
    /// Returns when it took effect.
    ///
    /// A member's delays, period and time remaining are on that clock. Its `due` is in the wheel's time.
    pub fn set_group_rate(
        &mut self,
        group: u64,
        numerator: u32,
        denominator: u32,
    ) -> Result<Time, Error> {
        self.engine
            .change_clock(group, ClockChange::Rate(numerator, denominator))
            .map(Option::unwrap_or_default)
    }

    /// A group's size and clock.
    pub fn group_info(&self, group: u64) -> GroupInfo {
        self.engine.group_info(group)
    }

    /// Moves a group's timers and clock to another wheel, as `new_group`. Returns their ids in order of joining.
    ///
    /// They keep their payloads, times remaining, run counts and pauses. A timer on its last run stays to finish it,
    /// and one that will run again moves as if its run had finished. They count as cancelled here and scheduled there.
    ///
    /// All move or none. Fails for room or memory, and if `new_group` has timers or a clock there already.
    pub fn move_group(
        &mut self,
        group: u64,
        to: &mut Self,
        new_group: u64,
    ) -> Result<Vec<Moved>, Error> {
        self.engine.move_group(group, &mut to.engine, new_group)
    }
}
