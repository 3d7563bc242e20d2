//! Real servers and stand-ins on loopback, each one test's own, so that it may stop them.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;
use std::{env, iter, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::PASSWORD;
use crate::support::{feed, succeeded};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

pub type Variables = Vec<(&'static str, String)>;

fn required(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"))
}

/// Below the ports that the system hands out, so that nothing takes it while its server is starting or stopped.
fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(22_000);
    iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed))
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

/// A cluster that wants a password, and offers TLS.
pub struct Postgres {
    folder: TempDir,
    pub port: u16,
}

impl Postgres {
    pub fn start() -> Self {
        let server = Self { folder: tempfile::tempdir().unwrap(), port: free_port() };
        fs::set_permissions(&server.folder, PermissionsExt::from_mode(0o777)).unwrap();
        fs::write(server.path("password"), PASSWORD).unwrap();
        server.run("initdb", "-D data -U annals -A scram-sha-256 --pwfile password --no-sync");
        let new_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        for authority in ["ca", "other-ca"] {
            server.run(
                "openssl",
                &format!("{new_key} -subj /CN={authority} -keyout {authority}.key -out {authority}.pem"),
            );
        }
        let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key";
        server
            .run("openssl", &format!("{new_key} -subj /CN=server {leaf} -keyout data/server.key -out data/server.crt"));
        // Commits that the server alone would not wait for are lost by a crash.
        let settings =
            "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nssl = on\nsynchronous_commit = off";
        fs::write(server.path("data/postgresql.auto.conf"), format!("port = {}\n{settings}\n", server.port)).unwrap();
        server.resume();
        server
    }

    /// Stops it as a crash would.
    pub fn crash(&self) {
        self.run("pg_ctl", "stop -D data -m immediate");
    }

    pub fn resume(&self) {
        self.run("pg_ctl", "start -D data -l log");
    }

    pub fn url(&self) -> String {
        format!("postgres://annals:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    pub fn variables(&self) -> Variables {
        vec![("ANNALS_POSTGRES_URL", self.url())]
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn sql(&self, statement: &str) -> String {
        succeeded(self.program("psql").args([&self.url(), "-XAtc", statement]).output().unwrap()).trim().to_owned()
    }

    /// The database as SQL, without comments or psql's own commands.
    pub fn dump(&self) -> String {
        let dump = succeeded(self.program("pg_dump").args([&self.url(), "--no-owner", "--inserts"]).output().unwrap());
        let statements =
            dump.lines().filter(|line| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\'));
        statements.flat_map(|line| [line, "\n"]).collect()
    }

    pub fn load(&self, dump: &str) {
        succeeded(feed(self.program("psql").args([&self.url(), "-Xq", "-v", "ON_ERROR_STOP=1"]), dump));
    }

    fn run(&self, program: &str, arguments: &str) {
        succeeded(self.program(program).args(arguments.split(' ')).output().unwrap());
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(Path::new(&required("ANNALS_TEST_POSTGRES_BIN")).join(name));
        if self.folder.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&self.folder).env("HOME", self.folder.path());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.program("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output().ok();
    }
}

/// A vector index that has a stand-in, with the variables for its address and its key.
pub struct Index {
    pub name: &'static str,
    url: &'static str,
    pub key: &'static str,
}

pub const PINECONE: Index = Index { name: "pinecone", url: "ANNALS_PINECONE_URL", key: "ANNALS_PINECONE_API_KEY" };
pub const QDRANT: Index = Index { name: "qdrant", url: "ANNALS_QDRANT_URL", key: "ANNALS_QDRANT_API_KEY" };
pub const WEAVIATE: Index = Index { name: "weaviate", url: "ANNALS_WEAVIATE_URL", key: "ANNALS_WEAVIATE_API_KEY" };

impl Index {
    fn variables(&self, url: String, key: String) -> Variables {
        vec![(self.url, url), (self.key, key)]
    }
}

/// A server that speaks HTTP.
pub struct Service {
    command: Command,
    child: Child,
    port: u16,
    folder: TempDir,
}

impl Service {
    pub fn chroma() -> (Self, Variables) {
        let mut command = Command::new(required("ANNALS_TEST_CHROMA"));
        command.args(["run", "--path", "data", "--host", "127.0.0.1", "--port"]).env("ANONYMIZED_TELEMETRY", "false");
        let server = Self::start(command);
        let variables = vec![("ANNALS_CHROMA_URL", format!("http://annals:{PASSWORD}@127.0.0.1:{}", server.port))];
        (server, variables)
    }

    /// The real one, if the environment names one, and otherwise a stand-in.
    pub fn real_or_stand_in(index: &Index) -> (Option<Self>, Variables) {
        let for_tests = |variable: &str| env::var(variable.replacen("ANNALS_", "ANNALS_TEST_", 1));
        match for_tests(index.url) {
            Ok(url) => (None, index.variables(url, for_tests(index.key).unwrap_or_default())),
            Err(_) => {
                let (server, variables) = Self::stand_in(index);
                (Some(server), variables)
            }
        }
    }

    pub fn stand_in(index: &Index) -> (Self, Variables) {
        let mut command = Command::new(required("ANNALS_TEST_PYTHON"));
        command.args(["-B", &format!("{}/tests/{}_stand_in.py", env!("CARGO_MANIFEST_DIR"), index.name), PASSWORD]);
        let server = Self::start(command);
        let variables = index.variables(format!("http://127.0.0.1:{}", server.port), PASSWORD.into());
        (server, variables)
    }

    /// Sets some of a stand-in's options, and gives its report. It must have found no fault with any request.
    #[track_caller]
    pub fn control(&self, options: Value) -> Value {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let mut reply = agent.post(format!("http://127.0.0.1:{}/stand-in", self.port)).send_json(options).unwrap();
        let report: Value = reply.body_mut().read_json().unwrap();
        assert_eq!(report["faults"], json!([]));
        report
    }

    /// The port is the command's last argument.
    fn start(mut command: Command) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let log = File::create(folder.path().join("log")).unwrap();
        command.arg(port.to_string()).current_dir(&folder).stdout(log.try_clone().unwrap()).stderr(log);
        let mut server = Self { child: command.spawn().unwrap(), command, port, folder };
        server.await_port();
        server
    }

    pub fn crash(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }

    pub fn resume(&mut self) {
        self.child = self.command.spawn().unwrap();
        self.await_port();
    }

    fn await_port(&mut self) {
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            let log = || fs::read_to_string(self.folder.path().join("log")).unwrap();
            assert!(self.child.try_wait().unwrap().is_none(), "{:?} has ended: {}", self.command, log());
            thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.crash();
    }
}
