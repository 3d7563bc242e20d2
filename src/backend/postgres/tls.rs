//! Whose certificate a connection accepts, and which it shows.

use std::error::Error as StdError;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme, version};
use rustls_platform_verifier::BuilderVerifierExt;

use super::parameters::Parameters;
use crate::error::{Error, ErrorKind, Result};

type Attempt<T> = Result<T, Box<dyn StdError>>;

#[derive(Debug, Default, PartialEq)]
pub(super) enum Trust {
    /// libpq's `prefer` and `require`, which encrypt and do not ask who is there.
    #[default]
    Anyone,
    /// A certificate from the authorities in a PEM file, whatever host it names.
    Signed(PathBuf),
    SignedForHost(PathBuf),
    /// A certificate for the host, from the platform's authorities.
    Platform,
}

#[derive(Default)]
pub(super) struct Tls {
    pub trust: Trust,
    /// The files of the client's own certificate and key.
    identity: Option<(PathBuf, PathBuf)>,
    needs_version_13: bool,
}

impl Tls {
    /// Takes out the parameters that it honours, and leaves an `sslmode` that the client knows.
    pub fn take_from(parameters: &mut Parameters) -> Self {
        let is_socket = !parameters.contains_key("hostaddr")
            && parameters.get("host").is_some_and(|hosts| hosts.split(',').all(|host| host.starts_with('/')));
        let [mode, is_required, roots, certificate, key, oldest] =
            ["sslmode", "requiressl", "sslrootcert", "sslcert", "sslkey", "ssl_min_protocol_version"]
                .map(|keyword| parameters.remove(keyword));
        let mode = mode.as_deref().unwrap_or(if is_required.as_deref() == Some("1") { "require" } else { "prefer" });
        if mode == "disable" || is_socket {
            parameters.retain(|keyword, _| !keyword.starts_with("ssl"));
            parameters.insert("sslmode".into(), "disable".into());
            return Self::default();
        }
        let (mode, trust) = match (mode, roots.as_deref()) {
            ("verify-ca" | "verify-full", None) | (_, Some("system")) => ("require", Trust::Platform),
            ("verify-full", Some(file)) => ("require", Trust::SignedForHost(file.into())),
            ("verify-ca", Some(file)) => ("require", Trust::Signed(file.into())),
            (_, file) => {
                let trust = file.map_or(Trust::Anyone, |file| Trust::Signed(file.into()));
                (if mode == "allow" { "prefer" } else { mode }, trust)
            }
        };
        parameters.insert("sslmode".into(), mode.into());
        Self {
            trust,
            identity: certificate.map(|file| (PathBuf::from(&file), key.unwrap_or(file).into())),
            needs_version_13: oldest.is_some_and(|version| version.eq_ignore_ascii_case("TLSv1.3")),
        }
    }

    pub fn config(&self) -> Result<ClientConfig> {
        self.build()
            .map_err(|cause| Error::new(ErrorKind::Invalid, format!("cannot set up TLS to PostgreSQL: {cause}")))
    }

    fn build(&self) -> Attempt<ClientConfig> {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
        let provider = Arc::new(crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let versions = if self.needs_version_13 { &[&version::TLS13] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(versions)?;
        let any_host = |roots| Arc::new(AnyHost { roots, algorithms });
        let builder = match &self.trust {
            Trust::Anyone => builder.dangerous().with_custom_certificate_verifier(any_host(None)),
            Trust::Signed(file) => builder.dangerous().with_custom_certificate_verifier(any_host(Some(roots(file)?))),
            Trust::SignedForHost(file) => builder.with_root_certificates(roots(file)?),
            Trust::Platform => builder.with_platform_verifier()?,
        };
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| format!("{}: {cause}", key.display()))?;
                builder.with_client_auth_cert(certificates(certificate)?, key)?
            }
            None => builder.with_no_client_auth(),
        };
        // `sslnegotiation=direct` needs it.
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(config)
    }
}

fn certificates(file: &Path) -> Attempt<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    certificates.map_err(|cause| format!("{}: {cause}", file.display()).into())
}

fn roots(file: &Path) -> Attempt<RootCertStore> {
    let mut roots = RootCertStore::empty();
    certificates(file)?.into_iter().try_for_each(|certificate| roots.add(certificate))?;
    Ok(roots)
}

/// Checks that the server has the key of the certificate that it shows, and that this comes from `roots`, if any.
#[derive(Debug)]
struct AnyHost {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyHost {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, roots, intermediates, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
