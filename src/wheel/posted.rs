//! A [`Wheel`]'s side of its inboxes.

use std::sync::Arc;

use super::Wheel;
use crate::inbox::Request;
use crate::{Error, Inbox, Time, TimerId};

pub(super) type OnAdded<T> = Arc<dyn Fn(TimerId, &mut T) + Send + Sync>;

impl<T> Wheel<T> {
    /// Makes an inbox with room for `capacity` requests, at most 2<sup>24</sup>.
    ///
    /// `on_added` is shown each posted timer that the wheel accepts, which is how to learn its id.
    pub fn inbox(
        &mut self,
        capacity: usize,
        on_added: impl Fn(TimerId, &mut T) + Send + Sync + 'static,
    ) -> Result<Inbox<T>, Error> {
        self.inboxes.open(capacity, Arc::new(on_added))
    }

    #[inline(always)]
    pub(super) fn enter_pass(&mut self, now: Time) {
        if self.inboxes.are_open() && self.engine.prepare_pass(now) {
            self.apply_requests();
        }
        self.engine.enter_pass(now);
    }

    #[inline(never)]
    fn apply_requests(&mut self) {
        self.inboxes.begin_round();
        while let Some((request, on_added)) = self.inboxes.take() {
            match request {
                Request::Add(spec, payload) => {
                    if let Ok(id) = self.add(spec, payload) {
                        on_added(id, &mut self[id]);
                    }
                }
                Request::Cancel(id) => _ = self.cancel(id),
                Request::Reset(id, when) => _ = self.engine.reset(id, when),
                Request::CancelGroup(group) => _ = self.cancel_group(group),
            }
        }
    }
}
