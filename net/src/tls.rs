use std::sync::Arc;

use ureq::tls::{RootCerts, TlsConfig};

/// The TLS of every blocking HTTP client in Annals: rustls, trusting what the platform trusts.
pub fn platform_tls() -> TlsConfig {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    tls.build()
}
