//! What a Rust scheduler's timer carries: a closure, or the waker of a future.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};
use std::task::Waker;

use super::hooks::contain;
use super::options::OnLag;
use super::state::Host;
use crate::memory::{Arc, shared};
use crate::wheel::Ended;
use crate::{Error, Event, Lag};

#[derive(Clone)]
pub(crate) enum Callback {
    /// A pattern's timer has none.
    Closure(Option<Closure>),
    /// It is woken when its timer ends.
    Waker(Waker),
}

// Any larger, and a timer's record would double.
const _: () = assert!(size_of::<Callback>() <= 16);

impl Default for Callback {
    fn default() -> Self {
        Self::Closure(None)
    }
}

impl Callback {
    pub fn closure<F: FnMut(&Event) + Send + 'static>(call: F) -> Result<Self, Error> {
        let widen = |pointer: *const ()| pointer.cast::<Shared<F>>() as *const Shared<AnyCall>;
        let pointer = Arc::into_raw(shared(Shared { widen, call: Mutex::new(call) })?);
        Ok(Self::Closure(NonNull::new(pointer.cast_mut().cast()).map(Closure)))
    }

    pub fn call(self, event: &Event) {
        if let Self::Closure(Some(closure)) = &self {
            closure.shared().call.lock().unwrap_or_else(PoisonError::into_inner)(event);
        }
    }
}

type AnyCall = dyn FnMut(&Event) + Send;
type Widen = fn(*const ()) -> *const Shared<AnyCall>;

#[repr(C)]
struct Shared<F: ?Sized> {
    widen: Widen,
    /// Runs of one timer never overlap, so it is never contended.
    call: Mutex<F>,
}

/// A count of an `Arc<Shared<AnyCall>>`, in one word.
pub(crate) struct Closure(NonNull<()>);

// SAFETY: the `Arc` that it stands for is both.
unsafe impl Send for Closure {}
// SAFETY: as above.
unsafe impl Sync for Closure {}

impl Closure {
    fn shared(&self) -> ManuallyDrop<Arc<Shared<AnyCall>>> {
        // SAFETY: the pointer came from `into_raw` and has a count. Its first field restores its type.
        ManuallyDrop::new(unsafe { Arc::from_raw(self.0.cast::<Widen>().read()(self.0.as_ptr())) })
    }
}

impl Clone for Closure {
    fn clone(&self) -> Self {
        std::mem::forget(Arc::clone(&self.shared()));
        Self(self.0)
    }
}

impl Drop for Closure {
    fn drop(&mut self) {
        drop(ManuallyDrop::into_inner(self.shared()));
    }
}

pub(crate) struct Closures(pub(super) Option<OnLag>);

impl Host for Closures {
    type Payload = Callback;
    type Attachment = ();

    fn call(&self, callback: Callback, event: &Event) {
        contain(move || callback.call(event));
    }

    fn tell_lag(&self, _: Callback, event: &Event, lag: Lag) {
        contain(|| self.0.as_ref().map(|on_lag| on_lag.0(event, lag)));
    }

    #[inline(always)]
    fn waker(callback: &Callback) -> Option<&Waker> {
        if let Callback::Waker(waker) = callback { Some(waker) } else { None }
    }

    fn wake(&self, callback: Callback) {
        contain(move || match callback {
            Callback::Waker(waker) => waker.wake(),
            closure => drop(closure),
        });
    }

    fn releases_all(&self) -> bool {
        true
    }

    fn release(&self, ended: Ended<Callback, ()>) {
        self.wake(ended.payload);
    }
}
