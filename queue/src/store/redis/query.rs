//! The options after the `?` of an address, as redis-py names and reads them.

use std::collections::HashMap;
use std::time::Duration;

use crate::Error;

const HONOURED: [&str; 18] = [
    "client_name",
    "db",
    "password",
    "sentinel_password",
    "sentinel_username",
    "socket_connect_timeout",
    "socket_timeout",
    "ssl",
    "ssl_ca_certs",
    "ssl_ca_data",
    "ssl_ca_path",
    "ssl_cert_reqs",
    "ssl_certfile",
    "ssl_check_hostname",
    "ssl_keyfile",
    "ssl_password",
    "username",
    "virtual_host",
];

/// They tune redis-py's decoding, pooling and retries.
const IGNORED: [&str; 14] = [
    "decode_responses",
    "encoding",
    "encoding_errors",
    "health_check_interval",
    "lib_name",
    "lib_version",
    "max_connections",
    "protocol",
    "retry_on_error",
    "retry_on_timeout",
    "socket_keepalive",
    "socket_keepalive_options",
    "socket_read_size",
    "timeout",
];

pub(super) struct Query(HashMap<String, String>);

impl Query {
    /// An empty value counts as none, and the first of two wins.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut options = HashMap::<String, String>::new();
        for (name, value) in form_urlencoded::parse(text.as_bytes()).into_owned() {
            if !HONOURED.contains(&&*name) && !IGNORED.contains(&&*name) {
                let follows_password = options.keys().any(|it| it.ends_with("password"));
                return Err(unknown(&name, follows_password || text.contains('@')));
            }
            if !value.is_empty() {
                options.entry(name).or_insert(value);
            }
        }
        Ok(Self(options))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        let is_false = |text: &str| ["0", "f", "false", "n", "no"].contains(&&*text.to_lowercase());
        self.text(name).map(|text| !is_false(text))
    }

    pub fn seconds(&self, name: &str) -> Result<Option<Duration>, Error> {
        let read = |text: &str| match text.parse::<f64>() {
            // Longer is as good as for ever, and could overflow an `Instant`.
            Ok(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(1e9))),
            _ => Err(invalid_option(name, "is not a positive number of seconds")),
        };
        self.text(name).map(read).transpose()
    }

    pub fn first_with_prefix(&self, prefix: &str) -> Option<&str> {
        self.0.keys().map(String::as_str).filter(|name| name.starts_with(prefix)).min()
    }
}

pub(super) fn invalid_option(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::argument(format!("the address has the option {name}, which {cause}"))
}

/// What follows a bare `?` or `&` in a password reads as a name, and must not be shown.
fn unknown(name: &str, may_be_in_password: bool) -> Error {
    let is_in_words =
        name.contains('_') && name.bytes().all(|it| it == b'_' || it.is_ascii_lowercase());
    if may_be_in_password && !is_in_words {
        return Error::argument(
            "the address has an option that is not supported, or a password whose ? or & needs \
             %-encoding",
        );
    }
    invalid_option(&name.escape_debug().to_string(), "is not supported")
}
