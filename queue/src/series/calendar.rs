//! Which occurrence comes next. No store and no clock is asked, so every machine gives the same answer.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Cron, Occurrence, Pace, Rule};
use crate::clock::{FAR, Micros, round_up};
use crate::{Error, NEVER, When};

/// A start that passed this recently was meant as "now", so its first occurrence is not skipped.
const JUST_NOW: Micros = 1_000_000;

/// Reads each cron rule once for a whole batch.
#[derive(Default)]
pub(super) struct Calendars(HashMap<Pace, Rc<Cron>>);

/// A rule that has been checked.
#[derive(PartialEq)]
pub(super) struct Calendar {
    step: Step,
    start: Option<Micros>,
    end: Micros,
    count: u64,
}

#[derive(PartialEq)]
enum Step {
    Cron(Rc<Cron>),
    Every(Micros),
}

/// An occurrence's time, and its place in the series.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub due: Micros,
    pub number: u64,
}

impl Calendars {
    pub fn of(&mut self, rule: &Rule) -> Result<Calendar, Error> {
        let step = match (&rule.pace, self.0.get(&rule.pace)) {
            (_, Some(cron)) => Step::Cron(cron.clone()),
            (Pace::Cron { rule: text, timezone }, None) => {
                let cron = Rc::new(Cron::new(text, timezone)?);
                // Each takes some kilobytes.
                if self.0.len() >= 1000 {
                    self.0.clear();
                }
                self.0.insert(rule.pace.clone(), cron.clone());
                Step::Cron(cron)
            }
            (&Pace::Every(..=0 | NEVER), _) => {
                Err(Error::argument("every is not positive and finite"))?
            }
            (&Pace::Every(period), _) => {
                When::After(period).validate().map(|()| Step::Every(round_up(period)))?
            }
        };
        let (start, end) = (rule.start.map(round_up), rule.end.map_or(FAR, round_up).min(FAR - 1));
        if start.is_some_and(|start| start > end) {
            return Err(Error::argument("start is never, or after end"));
        }
        match rule.count.unwrap_or(u64::MAX) {
            0 => Err(Error::argument("count is 0")),
            count => Ok(Calendar { step, start, end, count }),
        }
    }
}

impl Calendar {
    /// The first of a series that is put now. Those that have passed are skipped, or putting a series again
    /// after it has ended would deliver all of it once more.
    pub fn first(&self, now: Micros) -> Option<Place> {
        match self.start {
            Some(start) if now - start <= JUST_NOW => self.first_after(start - 1),
            _ => self.first_after(now),
        }
    }

    pub fn first_after(&self, time: Micros) -> Option<Place> {
        let due = match (&self.step, self.start) {
            (Step::Cron(cron), start) => cron.after(start.map_or(time, |start| start - 1))?,
            (Step::Every(period), start) => start.unwrap_or(time + period),
        };
        let first = self.within(Place { due, number: 1 })?;
        if due > time { Some(first) } else { self.next(self.latest(first, time)) }
    }

    pub fn next(&self, Place { due, number }: Place) -> Option<Place> {
        let due = match &self.step {
            Step::Cron(cron) => cron.after(due)?,
            Step::Every(period) => due + period,
        };
        self.within(Place { due, number: number.checked_add(1)? })
    }

    /// The last that is due by `now`, or else `place` itself.
    pub fn latest(&self, mut place: Place, now: Micros) -> Place {
        let now = now.min(self.end);
        while let Some(next) = self.next(place).filter(|next| next.due <= now) {
            let (more, due) = match &self.step {
                Step::Cron(cron) => {
                    cron.rest_of_day_or_hour(next.due, now).unwrap_or((0, next.due))
                }
                Step::Every(period) => {
                    let more = (((now - next.due) / period) as u64).min(self.count - next.number);
                    (more, next.due + more as Micros * period)
                }
            };
            let far = self.within(Place { due, number: next.number.saturating_add(more) });
            place = far.filter(|far| far.due <= now).unwrap_or(next);
        }
        place
    }

    fn within(&self, place: Place) -> Option<Place> {
        (place.due <= self.end && place.number <= self.count).then_some(place)
    }
}

impl Occurrence {
    pub(super) fn at(&self, due: Micros) -> Place {
        Place { due, number: self.number }
    }
}
