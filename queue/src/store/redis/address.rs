//! Reads an address. No error repeats it, since it may hold a password.

use redis::io::tcp::TcpSettings;
use redis::{Client, ConnectionInfo, IntoConnectionInfo, TlsCertificates};

use crate::{Error, QueueOptions};

pub(super) struct Address {
    /// At least one.
    pub seeds: Vec<ConnectionInfo>,
    pub is_cluster: bool,
}

impl Address {
    /// `rest` follows the first slash after the scheme.
    pub fn parse(scheme: &str, rest: &str, options: &QueueOptions) -> Result<Self, Error> {
        let scheme = scheme.to_ascii_lowercase();
        let transport = scheme.strip_suffix("+cluster").unwrap_or(&scheme);
        let is_cluster = transport != scheme;
        let ("redis" | "rediss", Some(rest)) = (transport, rest.strip_prefix('/')) else {
            return Err(Error::argument(
                "the address is neither a path, nor starts with redis://, rediss://, \
                 redis+cluster:// or rediss+cluster://",
            ));
        };
        let (user, place) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        if rest.contains(['?', '#']) || user.contains('/') {
            return Err(invalid("it takes no query, and in a password /, ? and # need %-encoding"));
        }
        let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
        if hosts.contains(',') && !is_cluster {
            return Err(invalid("only a cluster has several hosts"));
        }
        if is_cluster && !matches!(database, "" | "0") {
            return Err(invalid("a cluster has only database 0"));
        }
        if transport == "redis" && options.ca_file.is_some() {
            return Err(Error::argument(
                "a CA file is given, but the address lacks TLS: use rediss",
            ));
        }
        let seed = |host| {
            let url = format!("{transport}://{user}{host}/{database}");
            let info = url.into_connection_info().map_err(invalid)?;
            let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
            if transport == "rediss" { with_trust(info, options) } else { Ok(info) }
        };
        Ok(Self { seeds: hosts.split(',').map(seed).collect::<Result<_, _>>()?, is_cluster })
    }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::argument(format!("the address is not redis://[user:password@]host[:port][/db]: {cause}"))
}

fn with_trust(info: ConnectionInfo, options: &QueueOptions) -> Result<ConnectionInfo, Error> {
    // An error means that the program has chosen a provider already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let Some(path) = &options.ca_file else { return Ok(info) };
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::argument(format!("the CA file cannot be used ({cause}): {}", path.display()))
    };
    let root_cert = Some(std::fs::read(path).map_err(|error| unusable(&error))?);
    let client = Client::build_with_tls(info, TlsCertificates { client_tls: None, root_cert });
    Ok(client.map_err(|error| unusable(&error))?.get_connection_info().clone())
}
