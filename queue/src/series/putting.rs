//! Putting a series, which every replica may do as it starts.

use super::calendar::{Calendar, Calendars};
use super::{Occurrence, Rule};
use crate::clock::{Micros, round_up, to_time};
use crate::message::{Recurs, check_length};
use crate::store::{Standing, Store};
use crate::{DelayQueue, Error, QueueItem, When};

/// The longest id of a recurring message, in bytes. It leaves room for the time that names a dead letter.
pub const MAX_SERIES_ID: usize = 480;

impl DelayQueue {
    /// Starts a series. False if it is there already, or has no occurrence left. A different rule under the
    /// same id is an error: to change one, put a [`QueueItem`] that replaces.
    pub fn put_recurring(&self, id: &str, payload: &[u8], rule: &Rule) -> Result<bool, Error> {
        self.put_item(QueueItem::recurring(id, payload, rule))
    }

    pub(crate) fn put_with_rules(
        &self,
        store: &dyn Store,
        items: &[QueueItem],
    ) -> Result<usize, Error> {
        let mut calendars = Calendars::default();
        let in_item =
            |index| move |error: Error| if items.len() > 1 { error.in_item(index) } else { error };
        let ids = Vec::from_iter(items.iter().map(|item| item.id.as_bytes()));
        let (now, mut planned) = (round_up(self.now()), Vec::new());
        for (index, (item, there)) in items.iter().zip(store.look_up(&ids)?).enumerate() {
            let plan = plan(store, &mut calendars, item, there, now).map_err(in_item(index))?;
            planned.extend(plan.map(|(when, series)| (item, when, series)));
        }
        let new =
            planned.iter().map(|&(item, when, ref series)| QueueItem { when, series, ..*item });
        let stored = if planned.is_empty() { 0 } else { store.put(&Vec::from_iter(new))? };
        if stored < planned.len() {
            // Another put has got in since the look, or the batch names an id twice.
            let mut check = || -> Result<(), Error> {
                for (item, there) in items.iter().zip(store.look_up(&ids)?) {
                    if !item.replaces {
                        plan(store, &mut calendars, item, there, now)?;
                    }
                }
                Ok(())
            };
            check().map_err(|error| if stored > 0 { error.into_unknown() } else { error })?;
        }
        Ok(stored)
    }
}

/// When an item is due, and its series as stored. `None` if there is nothing to store.
fn plan(
    store: &dyn Store,
    calendars: &mut Calendars,
    item: &QueueItem,
    there: Option<Standing>,
    now: Micros,
) -> Result<Option<(When, Vec<u8>)>, Error> {
    let Some(rule) = item.recurs.map(Recurs::rule) else {
        return Ok(Some((item.when, Vec::new())));
    };
    let calendar = calendars.of(rule)?;
    let at = |occurrence: &Occurrence, due| Some((When::At(to_time(due)), occurrence.encode(due)));
    let mut is_same = |other: &Occurrence| -> bool {
        let same_times = |other: Calendar| other == calendar;
        other.rule.missed == rule.missed && calendars.of(&other.rule).is_ok_and(same_times)
    };
    let current = there.as_ref().and_then(|it| Occurrence::decode(&it.series));
    let current = current.filter(|(occurrence, _)| is_same(occurrence));
    if there.is_some() && !item.replaces {
        let cause = format!(
            "{:?} is there with a different rule, or none; to change it, use replace",
            item.id
        );
        return current.map(|_| None).ok_or_else(|| Error::argument(cause));
    }
    if let Some(Recurs::From(occurrence)) = item.recurs {
        return Ok(at(occurrence, item.when.due(now)));
    }
    // The same rule keeps its place, so that no missed occurrence is lost to a deploy.
    if let Some((occurrence, due)) = current {
        let stored = store.get(item.id.as_bytes())?;
        let is_unchanged =
            stored.is_some_and(|it| it.is_intact && it.message.payload == item.payload);
        return Ok(at(&occurrence, due).filter(|_| !is_unchanged));
    }
    match calendar.first(now) {
        Some(first) => {
            let (rule, number) = (rule.clone(), first.number);
            Ok(at(&Occurrence { rule, number, stands_for: 1, is_detached: false }, first.due))
        }
        None if there.is_some() => {
            Err(Error::argument("the rule has no occurrence left; use cancel"))
        }
        None => Ok(None),
    }
}

impl<'a> Recurs<'a> {
    fn rule(self) -> &'a Rule {
        match self {
            Self::By(rule) => rule,
            Self::From(occurrence) => &occurrence.rule,
        }
    }

    pub fn check_id(self, id: &str) -> Result<(), Error> {
        match self {
            Self::From(Occurrence { is_detached: true, .. }) => Ok(()),
            _ => check_length("the id of a recurring message", id.len(), MAX_SERIES_ID),
        }
    }
}

impl Rule {
    /// Checks it, as a put would.
    pub fn validate(&self) -> Result<(), Error> {
        Calendars::default().of(self).map(drop)
    }

    /// The occurrences that a put at `now` would lead to. Times are nanoseconds after the Unix epoch.
    pub fn occurrences(
        &self,
        now: crate::Time,
    ) -> Result<impl Iterator<Item = crate::Time> + use<>, Error> {
        let calendar = Calendars::default().of(self)?;
        let places =
            std::iter::successors(calendar.first(round_up(now)), move |&it| calendar.next(it));
        Ok(places.map(|place| to_time(place.due)))
    }
}
