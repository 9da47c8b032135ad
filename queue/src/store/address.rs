//! Which store an address means. No error repeats the address, since it may hold a password.

use std::ffi::OsStr;
use std::net::IpAddr;
use std::path::{Component, Path, PathBuf};

use crate::Error;

pub(super) enum Address<'a> {
    File(PathBuf),
    /// The scheme in lower case, and what follows `://`.
    Redis(String, &'a str),
}

const FORMS: &str = "a path, nor starts with sqlite:///, redis://, rediss://, redis+cluster://, \
                     redis+sentinel://, valkey:// or unix://";

impl<'a> Address<'a> {
    pub fn parse(address: &'a OsStr) -> Result<Self, Error> {
        // Only on Windows: a drive, as in `C:/`, is no scheme.
        let has_drive =
            matches!(Path::new(address).components().next(), Some(Component::Prefix(_)));
        let Some(text) = address.to_str().filter(|_| !has_drive) else {
            return file(address.as_ref());
        };
        let Some((scheme, rest)) = text.split_once("://").filter(|(it, _)| !it.contains('/'))
        else {
            refuse_lookalike(text)?;
            return file(text.as_ref());
        };
        let scheme = scheme.trim_start().to_ascii_lowercase();
        match (scheme.split('+').next(), rest.strip_prefix('/')) {
            (Some("redis" | "rediss" | "valkey" | "valkeys" | "unix" | "sentinel"), _) => {
                Ok(Self::Redis(scheme, rest))
            }
            (Some("sqlite"), Some(path)) if !path.contains('?') => file(path.as_ref()),
            (Some("sqlite"), _) => Err(Error::argument(
                "the address is not sqlite:///relative/path or sqlite:////absolute/path, with no query",
            )),
            _ => Err(Error::argument(format!("the address is neither {FORMS}"))),
        }
    }
}

fn file<'a>(path: &Path) -> Result<Address<'a>, Error> {
    let Ok(below_home) = path.strip_prefix("~") else { return Ok(Address::File(path.into())) };
    let home = std::env::home_dir()
        .ok_or_else(|| Error::argument("the address starts with ~, and there is no home folder"))?;
    Ok(Address::File(home.join(below_home)))
}

/// As a file's name, these would give each machine a queue of its own without anyone noticing.
fn refuse_lookalike(address: &str) -> Result<(), Error> {
    let start = address.trim().split('/').next().unwrap_or_default().to_ascii_lowercase();
    let is_host = |text: &str| text == "localhost" || text.parse::<IpAddr>().is_ok();
    let is_scheme = |text: &str| {
        text == "unix" || ["sqlite", "redis", "valkey"].iter().any(|it| text.starts_with(it))
    };
    let ends_in_port = start.rsplit_once(':').is_some_and(|(_, it)| it.parse::<u16>().is_ok());
    let cause = match start.split_once(':') {
        _ if ends_in_port || is_host(&start) => "looks like a server's: put redis:// before it",
        Some((_, after)) if after.contains('@') => "looks like a server's: put redis:// before it",
        Some((before, after)) if after.is_empty() || before == "file" || is_scheme(before) => {
            &format!("looks like a URL, but is neither {FORMS}")
        }
        _ if start.starts_with('$') => "starts with a variable that was not expanded",
        _ => return Ok(()),
    };
    Err(Error::argument(format!("the address {cause}. For a file of that name, start it with ./")))
}
