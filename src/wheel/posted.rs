//! A [`Wheel`]'s side of its inboxes.

use super::Wheel;
use crate::inbox::Request;
use crate::memory::{Arc, boxed, erased, shared};
use crate::{Error, Inbox, Refused, Time, TimerId};

pub(super) type OnAdded<T> = Arc<dyn Fn(TimerId, &mut T) + Send + Sync>;
pub(super) type OnRefused<T> = Box<dyn FnMut(Refused<T>) + Send + Sync>;

impl<T> Wheel<T> {
    /// Makes an inbox with room for `capacity` requests, at most 2<sup>24</sup>.
    ///
    /// `on_added` is shown each posted timer that the wheel accepts, which is how to learn its id.
    pub fn inbox(
        &mut self,
        capacity: usize,
        on_added: impl Fn(TimerId, &mut T) + Send + Sync + 'static,
    ) -> Result<Inbox<T>, Error> {
        self.inboxes.open(capacity, erased!(shared(on_added)?))
    }

    /// Hands `handler` each posted timer that the wheel has no room for, with the cause.
    pub fn on_refused(
        &mut self,
        handler: impl FnMut(Refused<T>) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.on_refused = Some(boxed(handler)?);
        Ok(())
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
                Request::Add(spec, payload) => match self.add(spec, payload) {
                    Ok(id) => on_added(id, &mut self[id]),
                    Err(refused) => _ = self.on_refused.as_mut().map(|handler| handler(refused)),
                },
                Request::Cancel(id) => _ = self.cancel(id),
                Request::Reset(id, when) => _ = self.engine.reset(id, when),
                Request::CancelGroup(group) => _ = self.cancel_group(group),
            }
        }
    }
}
