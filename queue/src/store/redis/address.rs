//! Reads a Redis address. No error repeats it, since it may hold a password.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use redis::{ConnectionAddr, IntoConnectionInfo};
use rustls::ClientConfig;

use super::query::{Query, invalid_option};
use super::tls;
use crate::{Error, QueueOptions};

#[derive(Clone, PartialEq)]
pub(super) enum Place {
    Tcp(String, u16),
    Socket(PathBuf),
}

impl Place {
    pub fn host(&self) -> Option<&str> {
        match self {
            Self::Tcp(host, _) => Some(host),
            Self::Socket(_) => None,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}

#[derive(Clone)]
pub(super) struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

/// What the seeds of an address are, if they are sentinels.
#[derive(Clone)]
pub(super) struct Service {
    pub name: String,
    pub sentinel_login: Login,
}

/// How to reach the servers of one address, and what they must be.
pub(super) struct Access {
    /// At least one.
    pub seeds: Vec<Place>,
    pub login: Login,
    pub database: u32,
    pub client_name: Option<String>,
    pub tls: Option<Arc<ClientConfig>>,
    pub connect_timeout: Option<Duration>,
    pub longest_silence: Option<Duration>,
    pub is_cluster: bool,
    pub service: Option<Service>,
    pub allow_eviction: bool,
    pub relaxed_sync: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Server,
    Cluster,
    Sentinel,
    Socket,
}

impl Access {
    pub fn parse(scheme: &str, rest: &str, options: &QueueOptions) -> Result<Self, Error> {
        let ((form, has_tls), rest) = (read_scheme(scheme)?, rest.trim_end());
        if rest.contains('#') {
            return Err(form.invalid("a # needs %-encoding"));
        }
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let is_socket_path = form == Form::Socket && hosts.is_empty();
        if (path.contains('@') && !is_socket_path) || (query.contains('@') && !query.contains('='))
        {
            return Err(form.invalid("in a password, / and ? need %-encoding"));
        }
        let seeds = form.seeds(hosts, path)?;
        let query = Query::parse(query)?;

        let (service, database) = match form {
            Form::Server | Form::Cluster => ("", path),
            Form::Sentinel => path.split_once('/').unwrap_or((path, "")),
            Form::Socket => ("", ""),
        };
        let database = query.text("db").or(query.text("virtual_host")).unwrap_or(database);
        let database = match database.trim_matches('/') {
            "" => 0,
            digits => digits.parse().map_err(|_| form.invalid("the database is not a number"))?,
        };
        if form == Form::Cluster && database != 0 {
            return Err(form.invalid("a cluster has only database 0"));
        }
        let (user, password) = user.split_once(':').unwrap_or((user, ""));
        let given = |text: &str, option| match text {
            "" => Ok(query.text(option).map(String::from)),
            _ => form.decode(text).map(Some),
        };
        refuse_tls_mismatch(has_tls, &query, options)?;
        let hosts = seeds.iter().filter_map(Place::host);
        let tls = has_tls.then(|| tls::configure(&query, options.ca_file.as_deref(), hosts));
        Ok(Self {
            tls: tls.transpose()?,
            seeds,
            login: Login { user: given(user, "username")?, password: given(password, "password")? },
            database,
            client_name: query.text("client_name").map(String::from),
            connect_timeout: query.seconds("socket_connect_timeout")?,
            longest_silence: query.seconds("socket_timeout")?,
            is_cluster: form == Form::Cluster,
            service: form.service(service, &query)?,
            allow_eviction: options.allow_eviction,
            relaxed_sync: options.relaxed_sync,
        })
    }
}

fn read_scheme(scheme: &str) -> Result<(Form, bool), Error> {
    let (product, suffix) = scheme.split_once('+').unwrap_or((scheme, ""));
    let has_tls = matches!(product, "rediss" | "valkeys");
    let form = match (product, suffix) {
        ("sentinel", _) => return Err(Form::Sentinel.invalid("it starts with sentinel://")),
        ("unix", "") | ("redis" | "valkey", "socket" | "unix") => Form::Socket,
        (_, "") => Form::Server,
        (_, "cluster") => Form::Cluster,
        (_, "sentinel") => Form::Sentinel,
        _ => {
            let cause = "only +cluster, +sentinel or, without TLS, +socket may follow redis";
            return Err(Form::Server.invalid(cause));
        }
    };
    Ok((form, has_tls))
}

/// Whoever gives a setting for TLS believes that it is on.
fn refuse_tls_mismatch(has_tls: bool, query: &Query, options: &QueueOptions) -> Result<(), Error> {
    if query.flag("ssl").is_some_and(|wants_tls| wants_tls != has_tls) {
        return Err(invalid_option(
            "ssl",
            "contradicts its scheme: rediss has TLS, and redis none",
        ));
    }
    match query.first_with_prefix("ssl_").or(options.ca_file.as_ref().map(|_| "a CA file")) {
        Some(setting) if !has_tls => Err(Error::argument(format!(
            "{setting} is given, but the address lacks TLS: use rediss"
        ))),
        _ => Ok(()),
    }
}

impl Form {
    fn seeds(self, hosts: &str, path: &str) -> Result<Vec<Place>, Error> {
        match self {
            Self::Socket if hosts.is_empty() && !path.is_empty() => {
                Ok(vec![Place::Socket(format!("/{}", self.decode(path)?).into())])
            }
            Self::Socket => Err(self.invalid("it needs an absolute path, and no host")),
            Self::Server if hosts.contains(',') => {
                Err(self.invalid("only +cluster and +sentinel have several hosts"))
            }
            _ => hosts.split(',').map(|host| self.seed(host)).collect(),
        }
    }

    fn seed(self, text: &str) -> Result<Place, Error> {
        let info = format!("redis://{text}").into_connection_info();
        let ConnectionAddr::Tcp(host, port) = info.map_err(|it| self.invalid(it))?.addr().clone()
        else {
            return Err(self.invalid("it has no host"));
        };
        let has_port = text.contains(':') && !text.ends_with(']');
        Ok(Place::Tcp(host, if self == Self::Sentinel && !has_port { 26379 } else { port }))
    }

    fn service(self, name: &str, query: &Query) -> Result<Option<Service>, Error> {
        if self != Self::Sentinel {
            let stray = query.first_with_prefix("sentinel_");
            return stray.map_or(Ok(None), |it| Err(invalid_option(it, "needs redis+sentinel://")));
        }
        if name.is_empty() {
            return Err(
                self.invalid("it lacks the name under which the sentinels know the primary")
            );
        }
        let [user, password] =
            ["sentinel_username", "sentinel_password"].map(|it| query.text(it).map(String::from));
        Ok(Some(Service { name: self.decode(name)?, sentinel_login: Login { user, password } }))
    }

    fn decode(self, text: &str) -> Result<String, Error> {
        let text = percent_decode_str(text).decode_utf8();
        text.map(String::from).map_err(|_| self.invalid("what it %-encodes is not UTF-8"))
    }

    fn invalid(self, cause: impl fmt::Display) -> Error {
        let form = match self {
            Self::Server => "redis://[user:password@]host[:port][/db]",
            Self::Cluster => "redis+cluster://[user:password@]host:port[,host:port]",
            Self::Sentinel => "redis+sentinel://[user:password@]host:port[,host:port]/name[/db]",
            Self::Socket => "unix://[user:password@]/path[?db=number]",
        };
        Error::argument(format!("the address is not {form}: {cause}"))
    }
}
