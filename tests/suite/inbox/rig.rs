//! A wheel that logs what it tells, and its inboxes.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;

use timewheel::ffi::*;

/// What the wheel tells of the timer with this number as its user data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seen {
    Added(usize),
    Ran(usize),
    Released(usize, i32),
    Refused(usize),
}
pub use Seen::*;

type Reaction = Box<dyn Fn(&Game, Seen)>;

/// A wheel that logs. Its address is the context and on_added's argument.
pub struct Game {
    pub wheel: Cell<*mut tw_wheel>,
    pub log: RefCell<Vec<Seen>>,
    pub ids: RefCell<Vec<tw_id>>,
    react: Reaction,
}

pub struct Posts(pub *mut tw_inbox);

// SAFETY: any threads may post at once.
unsafe impl Sync for Posts {}

/// Calls a C function.
macro_rules! c {
    ($call:expr) => {
        // SAFETY: handles are live or null, other pointers outlast the call, and a `Game` its wheel.
        unsafe { $call }
    };
}
pub(super) use c;

fn tell(game: *mut c_void, seen: Seen) {
    let game = c!(&*game.cast::<Game>());
    game.log.borrow_mut().push(seen);
    (game.react)(game, seen);
}

extern "C" fn on_added(game: *mut c_void, info: *const tw_timer_info) {
    c!((*game.cast::<Game>()).ids.borrow_mut().push((*info).id));
    tell(game, Added(c!((*info).user_data.addr())));
}

extern "C" fn on_run(number: *mut c_void, event: *const tw_event) {
    tell(c!((*event).context), Ran(number.addr()));
}

extern "C" fn on_release(number: *mut c_void, game: *mut c_void, id: tw_id, why: i32) {
    match (id, why) {
        (0, TW_END_REFUSED) => tell(game, Refused(number.addr())),
        _ => tell(game, Released(number.addr(), why)),
    }
}

pub fn spec(number: usize, first: tw_time) -> tw_timer_spec {
    tw_timer_spec {
        size: size_of::<tw_timer_spec>() as u32,
        first,
        group: 1,
        callback: Some(on_run),
        user_data: ptr::without_provenance_mut(number),
        ..Default::default()
    }
}

pub fn options(capacity: u64) -> tw_inbox_options {
    tw_inbox_options { size: size_of::<tw_inbox_options>() as u32, capacity, ..Default::default() }
}

impl Game {
    pub fn new() -> Box<Self> {
        Self::with(0, |_, _| {})
    }

    pub fn with(max_pending: u64, react: impl Fn(&Game, Seen) + 'static) -> Box<Self> {
        let (wheel, log, ids) = Default::default();
        let game = Box::new(Self { wheel, log, ids, react: Box::new(react) });
        let options = tw_wheel_options {
            size: size_of::<tw_wheel_options>() as u32,
            max_pending,
            context: game.address(),
            release: Some(on_release),
            ..Default::default()
        };
        assert_eq!(c!(tw_wheel_new(&options, game.wheel.as_ptr())), TW_OK);
        game
    }

    fn address(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    pub fn open(&self, options: tw_inbox_options) -> Result<Posts, tw_status> {
        let mut inbox = ptr::dangling_mut();
        let status = c!(tw_inbox_new(self.wheel.get(), &options, &mut inbox));
        assert_eq!(inbox.is_null(), status != TW_OK);
        (status == TW_OK).then(|| Posts(inbox)).ok_or(status)
    }

    pub fn inbox(&self, capacity: u64) -> Posts {
        let arg = self.address();
        self.open(tw_inbox_options { on_added: Some(on_added), arg, ..options(capacity) }).unwrap()
    }

    pub fn advance(&self, now: tw_time, budget: usize) -> Vec<Seen> {
        assert!(c!(tw_wheel_advance(self.wheel.get(), now, budget, ptr::null_mut())) >= TW_OK);
        self.log.take()
    }

    pub fn free(&self) {
        c!(tw_wheel_free(self.wheel.take()));
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.free();
    }
}

impl Posts {
    pub fn try_add(&self, spec: tw_timer_spec) -> tw_status {
        c!(tw_inbox_add(self.0, &spec))
    }

    pub fn add(&self, number: usize, delay: tw_time) {
        assert_eq!(self.try_add(spec(number, delay)), TW_OK);
    }

    pub fn each_kind(&self) -> [tw_status; 4] {
        c!([
            self.try_add(spec(99, 0)),
            tw_inbox_cancel(self.0, 1),
            tw_inbox_reset(self.0, u64::MAX, 1),
            tw_inbox_cancel_group(self.0, 1),
        ])
    }
}

impl Drop for Posts {
    fn drop(&mut self) {
        c!(tw_inbox_free(self.0));
    }
}

pub fn fired(number: usize) -> Seen {
    Released(number, TW_END_FIRED)
}

pub fn cancelled(number: usize) -> Seen {
    Released(number, TW_END_CANCELLED)
}
