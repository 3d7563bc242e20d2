//! A running server, and its clients.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::support::Scratch;

/// Only so that a fault fails its test, and does not hang it.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Server {
    pub process: Child,
    /// As it was printed.
    pub link: String,
    pub address: String,
    log: PathBuf,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{}: {}", self.status, self.text))
    }

    /// The cause of a failure that must have this status.
    #[track_caller]
    pub fn refusal(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text);
        self.json()["error"].as_str().unwrap().to_owned()
    }
}

impl Server {
    pub fn start(annals: &Scratch, flags: &[&str]) -> Self {
        Self::spawn(annals, annals.command(&["serve", "--listen", "127.0.0.1:0"]).args(flags))
    }

    /// It reads no episode for facts unless it is asked to.
    pub fn spawn(annals: &Scratch, command: &mut Command) -> Self {
        let log = annals.path("server.log");
        command.args(["--json", "--setting", "consolidation.background=false"]);
        let mut process = command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let line = line.unwrap_or_else(|| panic!("{}", fs::read_to_string(&log).unwrap())).unwrap();
        let link = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
        Self { process, address: link.split('/').nth(2).unwrap().to_owned(), link, log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        self.try_send(method, path, headers, body).unwrap()
    }

    /// The status of an operation, unless the server has gone.
    pub fn try_post(&self, client: &Client<'_>, operation: &str, request: &Value) -> Option<u16> {
        let authorization = format!("Bearer {}", client.token);
        let headers = [("Authorization", &*authorization), ("Annals-User", client.user.unwrap())];
        Some(self.try_send("POST", &format!("/v1/{operation}"), &headers, &request.to_string()).ok()?.status)
    }

    fn try_send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Result<Reply, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value.as_bytes()));
        let settings = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = settings.timeout_global(Some(PATIENCE)).build().new_agent();
        let reply =
            if method == "GET" { agent.run(request.body(()).unwrap()) } else { agent.run(request.body(body).unwrap()) };
        let (head, mut body) = reply?.into_parts();
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, text: body.read_to_string()? })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    pub fn client(&self, annals: &Scratch, user: &str) -> Client<'_> {
        self.token(annals, &["--user", user])
    }

    pub fn token(&self, annals: &Scratch, flags: &[&str]) -> Client<'_> {
        self.bearer(annals.json(&[&["token", "create"], flags].concat())["token"].as_str().unwrap())
    }

    /// Writes the file that the first release would. A user's token is always the same.
    pub fn token_of_first_release(&self, annals: &Scratch, user: Value) -> Client<'_> {
        let token = format!("annals_{}", blake3::hash(user.to_string().as_bytes()));
        let hash = blake3::hash(token.as_bytes()).to_hex();
        let grant = json!({"id": &hash[..12], "user": user, "name": "old", "created": "2024-03-05T09:30:00Z"});
        annals.file(&format!("store/tokens/{hash}.json"), grant.to_string());
        self.bearer(&token)
    }

    /// Each operation of the OpenAPI document.
    pub fn operations(&self) -> Vec<String> {
        let document = self.get("/openapi.json").json();
        let paths = document["paths"].as_object().unwrap().keys();
        paths.filter_map(|path| Some(path.strip_prefix("/v1/")?.to_owned())).collect()
    }

    /// The parts that `/healthz` says are failing.
    pub fn failing(&self) -> Vec<String> {
        let reply = self.get("/healthz");
        let parts = Vec::from_iter(reply.json()["failing"].as_object().into_iter().flat_map(|it| it.keys().cloned()));
        assert_eq!(reply.status, if parts.is_empty() { 200 } else { 503 });
        parts
    }

    pub fn bearer(&self, token: &str) -> Client<'_> {
        Client { server: self, token: token.to_owned(), user: None }
    }

    /// A connection on which `start` has been sent.
    pub fn connect(&self, start: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    }

    pub fn terminate(&self) {
        self.signal("-TERM");
    }

    pub fn kill(&self) {
        self.signal("-KILL");
    }

    fn signal(&self, name: &str) {
        assert!(Command::new("kill").args([name, &self.process.id().to_string()]).status().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

pub struct Client<'a> {
    server: &'a Server,
    pub token: String,
    /// Whom its requests name.
    user: Option<&'static str>,
}

impl Client<'_> {
    pub fn acting_for(&self, user: &'static str) -> Self {
        Self { server: self.server, token: self.token.clone(), user: Some(user) }
    }

    pub fn send(&self, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let authorization = format!("Bearer {}", self.token);
        let user = self.user.map(|user| ("Annals-User", user));
        self.server.send(
            "POST",
            path,
            &[&[("Authorization", &*authorization)], user.as_slice(), headers].concat(),
            body,
        )
    }

    pub fn rpc(&self, method: &str, params: Value) -> Reply {
        let headers = [("Content-Type", "application/json"), ("Accept", "application/json, text/event-stream")];
        self.send("/mcp", &headers, &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string())
    }

    /// What an MCP tool answers, or why it refuses.
    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> Result<String, String> {
        let reply = self.rpc("tools/call", json!({"name": name, "arguments": arguments}));
        let result = reply.json()["result"].take();
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{}", reply.text)).to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    pub fn attempt(&self, operation: &str, request: Value) -> Reply {
        self.send(&format!("/v1/{operation}"), &[], &request.to_string())
    }

    /// The reply of an operation that must succeed.
    #[track_caller]
    pub fn call(&self, operation: &str, request: Value) -> Value {
        let reply = self.attempt(operation, request);
        assert_eq!(reply.status, 200, "{operation}: {}", reply.text);
        reply.json()
    }

    /// Sends the head of an `add`, and none of its body.
    pub fn begin_add(&self, bytes: usize, headers: &str) -> TcpStream {
        self.server.connect(&format!(
            "POST /v1/add HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer {}\r\n\
             Content-Length: {bytes}\r\n{headers}\r\n",
            self.token
        ))
    }

    /// Returns once the server has taken an `add` in hand, and waits for its body.
    pub fn hold_add(&self, bytes: usize) -> TcpStream {
        const GO_ON: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";
        let (mut stream, mut reply) = (self.begin_add(bytes, "Expect: 100-continue\r\n"), [0; GO_ON.len()]);
        stream.read_exact(&mut reply).unwrap();
        assert_eq!(reply, GO_ON);
        stream
    }
}

/// All that the server sends before it closes a connection.
pub fn rest_of(mut stream: TcpStream) -> String {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[track_caller]
pub fn eventually(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never came about");
        sleep(Duration::from_millis(50));
    }
}
