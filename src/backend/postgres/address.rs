//! A connection URL, as libpq writes it. No part of one is ever quoted, since any part may be a mistyped password.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::tls::Trust;
use crate::error::{Error, ErrorKind, Result};
use crate::settings::secret;

pub(super) const VARIABLE: &str = "ANNALS_POSTGRES_URL";
const DEFAULT_PORT: u16 = 5432;

pub(super) struct Address {
    pub config: Config,
    pub trust: Trust,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let after_credentials = url.rfind('@').unwrap_or(0);
        let (base, query) =
            url.split_at(url[after_credentials..].find('?').map_or(url.len(), |at| after_credentials + at));

        // The client knows nothing of certificates, so their options are taken out.
        let (mut options, mut is_verified, mut roots) = (Vec::new(), false, None);
        for option in query.split(['?', '&']).filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", "verify-ca" | "verify-full")) => is_verified = true,
                Some(("sslrootcert", "system")) => is_verified = true,
                Some(("sslrootcert", file)) => {
                    roots = Some(PathBuf::from(&*percent_decode_str(file).decode_utf8_lossy()));
                }
                _ => options.push(option),
            }
        }
        options.extend(is_verified.then_some("sslmode=require"));
        let url = if options.is_empty() { base.to_owned() } else { format!("{base}?{}", options.join("&")) };

        let mut config: Config = url.parse().map_err(|_| malformed())?;
        if let Some(password) = secret("PGPASSWORD").filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("annals");
        }
        let trust = roots.map_or(if is_verified { Trust::Platform } else { Trust::Anyone }, Trust::Roots);
        let address = Self { config, trust };
        if address.config.get_hosts().is_empty() || address.target().contains('@') {
            return Err(malformed());
        }
        Ok(address)
    }

    /// The hosts, their ports and the database, without credentials.
    pub fn target(&self) -> String {
        let ports = self.config.get_ports();
        let hosts = self.config.get_hosts().iter().enumerate().map(|(index, host)| {
            let port = ports.get(index).or(ports.first()).unwrap_or(&DEFAULT_PORT);
            match host {
                Host::Tcp(name) => format!("{}:{port}", name.to_ascii_lowercase()),
                #[cfg(unix)]
                Host::Unix(folder) => format!("{}:{port}", folder.display()),
            }
        });
        let database = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        format!("{}/{database}", hosts.collect::<Vec<_>>().join(","))
    }
}

fn malformed() -> Error {
    Error::new(ErrorKind::Invalid, format!("{VARIABLE} is not a connection URL, or has an option that is not known"))
        .with_hint("write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any @ in the password as %40")
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    #[test]
    fn a_target_holds_no_credentials() {
        for url in [
            "postgres://ana:s3cret@DB.example/memory",
            "postgresql://ben:s3?c%40t@db.example:5432/memory?sslmode=verify-full&connect_timeout=3",
            "postgres://db.example/memory?user=ana&password=s3cret",
            "host=db.example user=memory password=s3cret",
        ] {
            assert_eq!(Address::parse(url).unwrap().target(), "db.example:5432/memory", "{url}");
        }
        for url in ["postgres://ana:s3@cret@db.example/memory", "postgres://db.example/?s3cret=1", "s3cret"] {
            let error = Address::parse(url).err().unwrap().explain();
            assert!(error.contains(VARIABLE) && !error.contains("cret"), "{error}");
        }
    }

    #[test]
    fn certificates_are_checked_when_libpq_would_check_them() {
        let tls = |query| {
            let Address { config, trust } = Address::parse(&format!("postgres://db.example/memory{query}")).unwrap();
            (config.get_ssl_mode(), trust)
        };
        assert_eq!(tls(""), (SslMode::Prefer, Trust::Anyone));
        assert_eq!(tls("?sslmode=require"), (SslMode::Require, Trust::Anyone));
        assert_eq!(tls("?sslmode=verify-full"), (SslMode::Require, Trust::Platform));
        assert_eq!(
            tls("?sslrootcert=my%20ca.pem&sslmode=require"),
            (SslMode::Require, Trust::Roots("my ca.pem".into()))
        );
    }
}
