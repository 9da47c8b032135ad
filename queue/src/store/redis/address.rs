//! Reads a Redis address. No error repeats it, since it may hold a password.

use std::path::Path;
use std::sync::Arc;

use redis::{ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};

use crate::{Error, QueueOptions};

/// How to reach the servers of one address, and what they must be.
pub(super) struct Access {
    /// Hosts and ports; at least one.
    pub seeds: Vec<(String, u16)>,
    pub login: RedisConnectionInfo,
    pub tls: Option<Arc<ClientConfig>>,
    pub is_cluster: bool,
    pub allow_eviction: bool,
    pub relaxed_sync: bool,
}

impl Access {
    pub fn parse(scheme: &str, rest: &str, options: &QueueOptions) -> Result<Self, Error> {
        let (has_tls, is_cluster) = match scheme {
            "redis" => (false, false),
            "rediss" => (true, false),
            "redis+cluster" => (false, true),
            "rediss+cluster" => (true, true),
            _ => return Err(invalid("only +cluster may follow redis or rediss")),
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
        if !has_tls && options.ca_file.is_some() {
            return Err(Error::argument(
                "a CA file is given, but the address lacks TLS: use rediss",
            ));
        }
        let (mut seeds, mut login) = (Vec::new(), RedisConnectionInfo::default());
        for host in hosts.split(',') {
            let url = format!("redis://{user}{host}/{database}");
            let info = url.into_connection_info().map_err(invalid)?;
            let ConnectionAddr::Tcp(host, port) = info.addr().clone() else {
                return Err(invalid("it has no host"));
            };
            seeds.push((host, port));
            login = info.redis_settings().clone();
        }
        let tls = has_tls.then(|| trusting(options.ca_file.as_deref())).transpose()?;
        let &QueueOptions { allow_eviction, relaxed_sync, .. } = options;
        Ok(Self { seeds, login, tls, is_cluster, allow_eviction, relaxed_sync })
    }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::argument(format!("the address is not redis://[user:password@]host[:port][/db]: {cause}"))
}

fn trusting(ca_file: Option<&Path>) -> Result<Arc<ClientConfig>, Error> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca_file {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::argument(format!("the CA file cannot be used ({cause}): {}", path.display()))
        };
        let certificates = CertificateDer::pem_file_iter(path).map_err(|error| unusable(&error))?;
        if roots.add_parsable_certificates(certificates.map_while(Result::ok)).0 == 0 {
            return Err(unusable(&"it holds no PEM certificate"));
        }
    } else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.expect("ring has the default versions");
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()))
}
