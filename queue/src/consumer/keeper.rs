//! The thread that writes for a consumer. In batches it records outcomes, extends leases, and finds the
//! claims that have become void.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::claim::{Claim, Ending, Key, Standing};
use super::hand::{Event, Hand, Kind, PAUSE_IN_OUTAGE, State, sleep};
use crate::clock::duration;
use crate::store::{Change, Store};
use crate::{Error, MILLISECOND, series};

/// How often the store is asked whether the claims of slow handlers are void.
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

impl Hand {
    pub fn keep(&self) {
        let third = duration((self.options.lease / 3).max(MILLISECOND));
        let period = third.min(BETWEEN_LOOKS);
        let (mut state, mut next_look) = (self.state(), Instant::now());
        while !state.is_dropped {
            let next_timeout = self.expire(&mut state);
            let Some(store) = state.claims.values().next().map(|claim| claim.store.clone()) else {
                state = sleep(&self.for_keeper, state, None);
                continue;
            };
            let now = Instant::now();
            if now >= next_look {
                state.forget_reports(|since| since + duration(self.options.lease) < now);
                let old = state.keys(|claim| claim.is_held() && claim.since + period <= now);
                // One that is early by less than a period would be late at the next look.
                let is_short =
                    |claim: &Claim| claim.needs_lease() && claim.extended + third < now + period;
                let (short, endings) = (state.keys(is_short), state.take_endings());
                drop(state);
                self.extend(&*store, &short, now);
                self.look(&*store, &old);
                next_look = Instant::now() + period;
                self.record(&*store, endings, next_look);
            } else if state.has_endings {
                let endings = state.take_endings();
                drop(state);
                self.record(&*store, endings, next_look);
            } else {
                drop(store);
                state = sleep(
                    &self.for_keeper,
                    state,
                    next_timeout.into_iter().chain([next_look]).min(),
                );
                continue;
            }
            // It may be the last to hold the store, whose closing takes time.
            drop(store);
            state = self.state();
        }
    }

    /// A failure is tried again at the next look.
    fn extend(&self, store: &dyn Store, keys: &[Key], now: Instant) {
        let targets = Vec::from_iter(keys.iter().map(Key::target));
        if !keys.is_empty() && store.change(&targets, Change::Lease(self.options.lease)).is_ok() {
            let mut state = self.state();
            keys.iter().for_each(|key| state.update(key, |claim| claim.extended = now));
            self.for_claimers.notify_all();
        }
    }

    fn look(&self, store: &dyn Store, keys: &[Key]) {
        let targets = Vec::from_iter(keys.iter().map(Key::target));
        let answers = if keys.is_empty() { Ok(Vec::new()) } else { store.meet(&targets) };
        for (key, _) in keys.iter().zip(answers.unwrap_or_default()).filter(|(_, holds)| !holds) {
            self.state().void(key);
            self.for_pollers.notify_all();
        }
    }

    /// Those that end differently take a write each, so it breaks off when the leases need it.
    fn record(&self, store: &dyn Store, endings: HashMap<Ending, Vec<Key>>, until: Instant) {
        let mut endings = Vec::from_iter(endings);
        endings.sort_by_key(|(_, keys)| Reverse(keys.len()));
        for (ending, keys) in &endings {
            // Alone, because only a count tells whether the claim was still good.
            for keys in keys.chunks(if ending.kills() { 1 } else { keys.len() }) {
                let targets = Vec::from_iter(keys.iter().map(Key::target));
                let changed =
                    series::settle(store, &targets, ending.change(), self.queue.now(), &mut drop);
                let must_pause = self.note_recorded(keys, ending, changed);
                self.for_pollers.notify_all();
                self.for_claimers.notify_all();
                if must_pause {
                    // The others would each wait for the same timeout.
                    return std::thread::sleep(PAUSE_IN_OUTAGE);
                }
                if Instant::now() >= until {
                    return self.state().has_endings = true;
                }
            }
        }
    }

    /// Returns whether the call failed, and must be made again.
    fn note_recorded(&self, keys: &[Key], ending: &Ending, changed: Result<usize, Error>) -> bool {
        let state = &mut *self.state();
        match &changed {
            Ok(_) => state.outage = None,
            Err(error) if self.outlasts(state, error) => {
                state.has_endings = true;
                for run in state.runs.values_mut().filter(|run| run.ends_when_idle) {
                    run.end.get_or_insert(error.clone());
                }
                if self.check_running().is_ok() && state.runs.values().any(|it| it.end.is_none()) {
                    return true;
                }
                // Nobody is left to wait for the store, so all of these lapse.
                for key in state.take_endings().values().flatten() {
                    state.update(key, |claim| claim.standing = Standing::Over);
                }
                return true;
            }
            Err(error) => {
                state.runs.values_mut().for_each(|run| _ = run.end.get_or_insert(error.clone()));
            }
        }
        for key in keys {
            let Some(claim) = state.claims.get(key) else { continue };
            let (run, message) = (claim.run, claim.message.clone());
            state.update(key, |claim| claim.standing = Standing::Over);
            if let Some(run) = state.run(run).filter(|_| ending.kills() && changed == Ok(1)) {
                let message = Arc::new(self.dead_letter(Arc::unwrap_or_clone(message), ending));
                run.news.push(Event { kind: Kind::Dead, message });
            }
        }
        false
    }
}

impl State {
    pub fn keys(&self, is_wanted: impl Fn(&Claim) -> bool) -> Vec<Key> {
        let claims = self.claims.iter().filter(|(_, claim)| is_wanted(claim));
        claims.map(|(key, _)| key.clone()).collect()
    }

    fn forget_reports(&mut self, is_stale: impl Fn(Instant) -> bool) {
        let stays =
            |claim: &Claim| !matches!(claim.standing, Standing::Reported(it) if is_stale(it));
        self.claims.retain(|_, claim| claim.run.is_some() || stays(claim));
    }

    /// Grouped, so that those which end alike share one write.
    fn take_endings(&mut self) -> HashMap<Ending, Vec<Key>> {
        let mut endings = HashMap::<_, Vec<_>>::new();
        self.has_endings = false;
        for (key, claim) in &self.claims {
            if let Standing::Ending(ending) = &claim.standing {
                endings.entry(ending.clone()).or_default().push(key.clone());
            }
        }
        endings
    }
}
