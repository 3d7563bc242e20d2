//! Where the server is, and how to connect. No value is ever quoted, since any may be a mistyped password.

use std::fs;
use std::path::Path;

use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::parameters::{self, Parameters};
use super::tls::Tls;
use crate::error::{Error, ErrorKind, IoContext, Result};

pub(super) const VARIABLE: &str = "ANNALS_POSTGRES_URL";
const DEFAULT_PORT: u16 = 5432;

pub(super) struct Address {
    pub config: Config,
    pub tls: Tls,
}

impl Address {
    /// What `url` says, and for the rest libpq's variables. A parameter that cannot be honoured is refused.
    pub fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut parameters = parameters::read(url, variable).ok_or_else(malformed)?;
        let (tls, passfile) = (Tls::take_from(&mut parameters), parameters.remove("passfile"));
        parameters.retain(|keyword, value| !matches!((&**keyword, &**value), ("gssencmode", "disable" | "prefer")));
        parameters.entry("application_name".into()).or_insert_with(|| "annals".into());

        let mut address = Self { config: config(&parameters)?, tls };
        if address.config.get_hosts().is_empty() || address.target().contains('@') {
            return Err(malformed());
        }
        if let Some(file) = passfile.filter(|_| address.config.get_password().is_none()) {
            let file = fs::read_to_string(&file).at("read the password file", Path::new(&file))?;
            let first = |keyword| parameters.get(keyword)?.split(',').next().filter(|value| !value.is_empty());
            let host = first("host").filter(|host| !host.starts_with('/')).unwrap_or("localhost");
            let (port, user) = (first("port").unwrap_or("5432"), first("user").unwrap_or_default());
            if let Some(password) = parameters::password_in(&file, [host, port, first("dbname").unwrap_or(user), user])
            {
                address.config.password(password);
            }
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

/// The client's own reading of the parameters. Each is first tried alone, so that a refusal can name it.
fn config(parameters: &Parameters) -> Result<Config> {
    let pair = |(keyword, value): (&String, &String)| {
        let pair = format!("{keyword}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
        if pair.parse::<Config>().is_ok() {
            return Ok(pair);
        }
        Err(parameters::describe(keyword).map_or_else(malformed, |parameter| {
            Error::new(ErrorKind::Invalid, format!("Annals cannot honour PostgreSQL's {parameter} as it is set"))
                .with_hint(format!("correct it or unset it, in {VARIABLE} or in that variable"))
        }))
    };
    parameters.iter().map(pair).collect::<Result<String>>()?.parse().map_err(|_| malformed())
}

fn malformed() -> Error {
    Error::new(ErrorKind::Invalid, format!("{VARIABLE} is not a connection URL, or has an option that is not known"))
        .with_hint("write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any @ in the password as %40")
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::super::tls::Trust;
    use super::*;

    #[test]
    fn a_target_holds_no_credentials() {
        for url in [
            "postgres://ana:s3cret@DB.example/memory",
            "postgresql://ben:s3?c%40t@db.example:5432/memory?sslmode=verify-full&connect_timeout=3",
            "postgres://db.example/memory?user=ana&password=s3cret",
            "host=db.example user=memory password=s3cret",
        ] {
            assert_eq!(Address::parse(url, |_| None).unwrap().target(), "db.example:5432/memory", "{url}");
        }
        for url in ["postgres://ana:s3@cret@db.example/memory", "postgres://db.example/?s3cret=1", "s3cret"] {
            let error = Address::parse(url, |_| None).err().unwrap().explain();
            assert!(error.contains(VARIABLE) && !error.contains("cret"), "{error}");
        }
    }

    /// An address, given variables as `NAME=VALUE NAME=VALUE`.
    fn parse(url: &str, variables: &str) -> Result<Address> {
        let variable = |name: &str| variables.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        Address::parse(url, |name| variable(name).map(str::to_owned))
    }

    #[test]
    fn certificates_are_checked_when_libpq_would_check_them() {
        let file = || "my ca.pem".into();
        for (query, variables, mode, trust) in [
            ("", "", SslMode::Prefer, Trust::Anyone),
            ("?sslmode=require", "", SslMode::Require, Trust::Anyone),
            ("", "PGREQUIRESSL=1", SslMode::Require, Trust::Anyone),
            ("?sslmode=verify-full", "PGSSLMODE=disable", SslMode::Require, Trust::Platform),
            ("", "PGSSLMODE=verify-full", SslMode::Require, Trust::Platform),
            ("", "PGSSLROOTCERT=system", SslMode::Require, Trust::Platform),
            ("?sslmode=disable", "PGSSLMODE=verify-full PGSSLROOTCERT=ca.pem", SslMode::Disable, Trust::Anyone),
            ("?sslrootcert=my%20ca.pem", "PGSSLMODE=require", SslMode::Require, Trust::Signed(file())),
            ("?sslrootcert=my%20ca.pem", "PGSSLMODE=verify-full", SslMode::Require, Trust::SignedForHost(file())),
            ("?host=/run/postgresql", "PGSSLMODE=verify-full", SslMode::Disable, Trust::Anyone),
        ] {
            let Address { config, tls } = parse(&format!("postgres://db.example/memory{query}"), variables).unwrap();
            assert_eq!((config.get_ssl_mode(), tls.trust), (mode, trust), "{query} with {variables}");
        }
    }

    #[test]
    fn variables_fill_what_the_url_leaves_out_or_are_refused_by_name() {
        let variables = "PGHOST=a.example PGPORT=6432 PGDATABASE=other PGUSER=ana PGGSSENCMODE=disable";
        assert_eq!(parse("postgres://", variables).unwrap().target(), "a.example:6432/other");
        assert_eq!(parse("postgres://b.example:5/memory", variables).unwrap().target(), "b.example:5/memory");
        for variable in
            ["PGSSLMODE=verify_full", "PGSERVICE=prod", "PGGSSENCMODE=require", "PGREQUIREAUTH=md5", "PGSSLCRL=a.crl"]
        {
            let error = parse("postgres://db.example/memory", variable).err().unwrap().to_string();
            assert!(error.contains(variable.split('=').next().unwrap()), "{error}");
        }
    }
}
