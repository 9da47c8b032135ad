//! SQLite's errors, in the queue's terms.

use std::io::ErrorKind as Io;

use rusqlite::{Connection, ErrorCode, ffi};

use super::file::{FOREIGN, File};
use crate::{Error, ErrorKind};

impl File {
    /// Call it before anything else is done on the connection, while it still knows `errno`.
    pub fn explain(&self, error: &rusqlite::Error, connection: Option<&Connection>) -> Error {
        let (kind, cause) = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed) => {
                (ErrorKind::Unavailable, "another process kept the file locked".into())
            }
            Some(ErrorCode::OutOfMemory) => return Error::memory(),
            Some(ErrorCode::DiskFull) => (ErrorKind::Full, "the disk is full".into()),
            Some(ErrorCode::NotADatabase) => (ErrorKind::Format, FOREIGN.into()),
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
                (ErrorKind::Denied, "the file or its folder cannot be written".into())
            }
            _ if is_damage(error) => (ErrorKind::Format, format!("the file is damaged ({error})")),
            Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => system_failure(connection),
            _ => (ErrorKind::System, error.to_string()),
        };
        self.error(kind, cause)
    }

    /// A commit that failed after its last write may be found whole by a later recovery.
    pub fn explain_commit(&self, error: &rusqlite::Error, connection: &Connection) -> Error {
        let explained = self.explain(error, Some(connection));
        match error.sqlite_extended_error_code() {
            Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE) => explained,
            _ => explained.into_unknown(),
        }
    }
}

/// For rows that contradict each other.
pub(super) fn corrupt() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None)
}

fn is_damage(error: &rusqlite::Error) -> bool {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt) => true,
        // With our fixed statements, only altered tables or values can cause these.
        Some(ErrorCode::ConstraintViolation | ErrorCode::Unknown) | None => true,
        // These leave `errno` as some earlier call set it.
        Some(_) => matches!(
            error.sqlite_extended_error_code(),
            Some(
                ffi::SQLITE_IOERR_SHORT_READ | ffi::SQLITE_IOERR_CORRUPTFS | ffi::SQLITE_IOERR_DATA
            )
        ),
    }
}

fn system_failure(connection: Option<&Connection>) -> (ErrorKind, String) {
    let error = match connection {
        Some(open) => {
            // SAFETY: the handle is open, and this thread has the use of it.
            std::io::Error::from_raw_os_error(unsafe { ffi::sqlite3_system_errno(open.handle()) })
        }
        None => std::io::Error::last_os_error(),
    };
    match error.kind() {
        Io::StorageFull | Io::QuotaExceeded | Io::FileTooLarge => {
            (ErrorKind::Full, format!("the disk is full ({error})"))
        }
        // A refused creation is retried read-only, which then finds no file.
        Io::NotFound => (ErrorKind::Denied, "the file is missing, and cannot be created".into()),
        Io::PermissionDenied | Io::ReadOnlyFilesystem => (ErrorKind::Denied, error.to_string()),
        _ => (ErrorKind::System, format!("the file cannot be used ({error})")),
    }
}
