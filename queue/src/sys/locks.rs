//! Gives each of our connections file locks of its own.
//!
//! SQLite's locks belong to the process, so closing any other descriptor of the file drops them, and another
//! copy of SQLite in the process does not see them. Either can end in the log being deleted under us. Linux
//! and macOS also have locks that belong to one open file, and SQLite lets its system calls be replaced to use
//! them. On Windows, every lock is of that kind.

use std::cell::Cell;

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Held during our every use of SQLite. A Rust program may share this SQLite, and its own use stays as it is.
pub(crate) struct OwnLocks(bool);

impl OwnLocks {
    pub fn new() -> Self {
        #[cfg(all(any(target_os = "linux", target_os = "macos"), target_pointer_width = "64"))]
        open_file::replace_calls();
        Self(IS_OURS.replace(true))
    }
}

impl Drop for OwnLocks {
    fn drop(&mut self) {
        IS_OURS.set(self.0);
    }
}

#[cfg(all(any(target_os = "linux", target_os = "macos"), target_pointer_width = "64"))]
mod open_file {
    use std::ffi::{c_int, c_void};
    use std::mem::transmute;
    use std::sync::Once;

    use super::IS_OURS;

    pub fn replace_calls() {
        static REPLACED: Once = Once::new();
        // SAFETY: the Unix VFS is always there, and each function has the signature of the call it replaces.
        REPLACED.call_once(|| unsafe {
            let vfs = rusqlite::ffi::sqlite3_vfs_find(c"unix".as_ptr());
            let replace = (*vfs).xSetSystemCall.expect("the Unix VFS has it");
            for (name, call) in [(c"fcntl", fcntl as *const ()), (c"fstat", fstat as *const ())] {
                let call = transmute::<*const (), unsafe extern "C" fn()>(call);
                assert_eq!(replace(vfs, name.as_ptr(), Some(call)), 0, "SQLite uses {name:?}");
            }
        });
    }

    /// A variadic argument is passed like any other, except by Apple on Arm. There it is the first on the
    /// stack, which is where an ordinary one goes once all eight registers are taken.
    unsafe extern "C" fn fcntl(
        file: c_int,
        command: c_int,
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))] _: usize,
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))] _: usize,
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))] _: usize,
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))] _: usize,
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))] _: usize,
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))] _: usize,
        argument: *mut c_void,
    ) -> c_int {
        let own_command = match command {
            libc::F_GETLK => Some(libc::F_OFD_GETLK),
            libc::F_SETLK => Some(libc::F_OFD_SETLK),
            libc::F_SETLKW => Some(libc::F_OFD_SETLKW),
            _ => None,
        };
        let own_command = own_command.filter(|_| IS_OURS.get());
        // SAFETY: SQLite passes what the command takes, which for those three is a `flock`.
        unsafe {
            if own_command.is_some() {
                (*argument.cast::<libc::flock>()).l_pid = 0;
            }
            libc::fcntl(file, own_command.unwrap_or(command), argument)
        }
    }

    /// SQLite has the connections to one file share their locks. A device number for each descriptor
    /// stops that, so that they treat each other as separate processes do.
    unsafe extern "C" fn fstat(file: c_int, status: *mut libc::stat) -> c_int {
        // SAFETY: SQLite passes room for the status, which is filled in on success.
        unsafe {
            let result = libc::fstat(file, status);
            if result == 0 && IS_OURS.get() {
                (*status).st_dev = !(file as libc::dev_t);
            }
            result
        }
    }
}
