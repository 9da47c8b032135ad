//! Copies the file while it is in use.

use std::io;
use std::path::Path;

use super::file::{File, log_of, patiently};
use crate::{Error, ErrorKind, sys};

impl File {
    /// The copy gets its name only once it is whole and on disk.
    pub fn back_up(&self, to: &Path) -> Result<(), Error> {
        let failure = |error: io::Error| {
            let kind = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ErrorKind::Full,
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    ErrorKind::Denied
                }
                io::ErrorKind::AlreadyExists
                | io::ErrorKind::InvalidFilename
                | io::ErrorKind::InvalidInput
                | io::ErrorKind::NotADirectory
                | io::ErrorKind::NotFound => ErrorKind::Argument,
                _ => ErrorKind::System,
            };
            Error::new(kind, format!("the backup cannot be written ({error}): {}", to.display()))
        };
        let to = std::path::absolute(to).map_err(failure)?;
        // SQLite would apply the log of an earlier file to the copy.
        let has_log = log_of(&to).metadata().is_ok_and(|log| log.len() > 0);
        let Some(folder) = to.parent().filter(|_| to.symlink_metadata().is_err() && !has_log)
        else {
            let cause = "the backup needs the name of a new file, with no -wal file beside it";
            return Err(Error::argument(format!("{cause}: {}", to.display())));
        };
        // A connection of its own, since it takes long and other reads must go on.
        let connection = self.connect(self.deadline())?;
        // A folder, so that SQLite's journal goes with it.
        let mut builder = tempfile::Builder::new();
        let scratch = builder.prefix("partial-backup-").tempdir_in(folder).map_err(failure)?;
        let permissions = self.path.metadata().map_err(failure)?.permissions();
        let copy = builder.permissions(permissions).tempfile_in(&scratch).map_err(failure)?;
        let name = copy.path().as_os_str().as_encoded_bytes();
        patiently(self.deadline(), || connection.execute("VACUUM INTO CAST(?1 AS TEXT)", [name]))
            .map_err(|error| {
            let error = self.explain(&error, Some(&connection));
            Error::new(error.kind(), format!("no backup was made in {}: {error}", folder.display()))
        })?;
        copy.as_file().sync_all().map_err(failure)?;
        copy.persist_noclobber(&to).map_err(|refusal| failure(refusal.error))?;
        sys::sync_path(folder).map_err(|error| failure(error).into_unknown())
    }
}
