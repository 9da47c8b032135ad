//! Where a queue tells of what no call returns: dead letters, damage and outages.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Log(pub Arc<dyn Fn(&str) + Send + Sync>);

impl Log {
    pub fn to_stderr() -> Self {
        // With stderr closed, there is nobody to tell.
        Self(Arc::new(|line| _ = writeln!(std::io::stderr(), "timewheel: {line}")))
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Log")
    }
}
