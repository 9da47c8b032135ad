//! Whom to trust over TLS, and which certificate to show.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::query::{Query, invalid_option};
use crate::Error;

/// `hosts` are those of the address.
pub(super) fn configure<'a>(
    query: &Query,
    ca_file: Option<&Path>,
    hosts: impl Iterator<Item = &'a str>,
) -> Result<Arc<ClientConfig>, Error> {
    let requirement = query.text("ssl_cert_reqs").unwrap_or("required").to_ascii_lowercase();
    let roots = match requirement.trim_start_matches("cert_") {
        "none" => None,
        "optional" | "required" => Some(roots(query, ca_file)?),
        _ => return Err(invalid_option("ssl_cert_reqs", "is not none, optional or required")),
    };
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let names = hosts.filter_map(|host| ServerName::try_from(host.to_owned()).ok());
    let verifier = Verifier {
        roots,
        checks_name: query.flag("ssl_check_hostname").unwrap_or(true),
        names: names.filter(|name| matches!(name, ServerName::DnsName(_))).collect(),
        algorithms: provider.signature_verification_algorithms,
    };
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));

    if query.text("ssl_password").is_some() {
        return Err(invalid_option("ssl_password", "is not supported; decrypt the key first"));
    }
    let (certificate, key) = match (query.text("ssl_certfile"), query.text("ssl_keyfile")) {
        (None, None) => return Ok(Arc::new(config.with_no_client_auth())),
        (None, Some(_)) => return Err(invalid_option("ssl_keyfile", "needs ssl_certfile")),
        (Some(certificate), key) => (Path::new(certificate), Path::new(key.unwrap_or(certificate))),
    };
    let chain = certificates_in("ssl_certfile", certificate)?;
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|it| unusable("key file", key, it))?;
    let config = config.with_client_auth_cert(chain, secret);
    config.map(Arc::new).map_err(|error| unusable("key file", key, error))
}

/// The system's, unless any are given.
fn roots(query: &Query, ca_file: Option<&Path>) -> Result<RootCertStore, Error> {
    let mut given = Vec::new();
    for path in ca_file.into_iter().chain(query.text("ssl_ca_certs").map(Path::new)) {
        given.push(certificates_in("CA file", path)?);
    }
    if let Some(folder) = query.text("ssl_ca_path").map(PathBuf::from) {
        given.push(rustls_native_certs::load_certs_from_paths(None, Some(&folder)).certs);
    }
    if let Some(text) = query.text("ssl_ca_data") {
        given.push(CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect());
    }
    let mut roots = RootCertStore::empty();
    if given.is_empty() {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    for certificates in given {
        if roots.add_parsable_certificates(certificates).0 == 0 {
            let cause = "a CA file, ssl_ca_path or ssl_ca_data holds no usable PEM certificate";
            return Err(Error::argument(cause));
        }
    }
    Ok(roots)
}

fn certificates_in(role: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found = CertificateDer::pem_file_iter(path).map_err(|it| unusable(role, path, it))?;
    let found: Vec<_> = found.map_while(Result::ok).collect();
    if found.is_empty() {
        return Err(unusable(role, path, "it holds no PEM certificate"));
    }
    Ok(found)
}

fn unusable(role: &str, path: &Path, cause: impl Display) -> Error {
    Error::argument(format!("the {role} cannot be used ({cause}): {}", path.display()))
}

#[derive(Debug)]
struct Verifier {
    /// `None`: the address asks for no verification.
    roots: Option<RootCertStore>,
    checks_name: bool,
    /// Clusters and sentinels announce IP addresses. A server there may prove one of these instead.
    names: Vec<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, self.algorithms.all)?;
        let has_name_of_address = matches!(host, ServerName::IpAddress(_))
            && self.names.iter().any(|name| verify_server_name(&parsed, name).is_ok());
        if self.checks_name && !has_name_of_address {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
