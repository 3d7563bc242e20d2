//! A server's life: bind, serve, drain, stop.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;

use annals::Memory;
use anyhow::{Context, Result};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::admission::Lane;
use super::auth::Auth;
use super::connection::{Listener, Peer};
use super::health::Monitor;
use super::hosts::{self, Hosts};
use super::limits::Limits;
use super::local_user::LocalUser;
use super::routes;
use crate::cli::app::App;
use crate::cli::diagnostics::note;

/// Connections beyond those that can have a request in hand. With the default, all fit a limit of 1,024 open files.
const SPARE_CONNECTIONS: usize = 208;

#[derive(clap::Args, Default)]
pub struct Settings {
    /// A name that clients may use for this server, besides localhost and IP addresses; may be repeated
    #[arg(long, env = "ANNALS_ALLOW_HOST", value_delimiter = ',', value_name = "NAME", value_parser = hosts::name)]
    allow_host: Vec<String>,
    #[command(flatten)]
    limits: Limits,
}

/// A bound socket. Clients may connect, and signals are caught, from the moment that it exists.
pub struct Server {
    socket: TcpListener,
    address: SocketAddr,
    signals: Signals,
    settings: Settings,
}

impl Server {
    pub async fn bind(address: &str, settings: Settings) -> Result<Self> {
        let socket = TcpListener::bind(address).await;
        let socket = socket.with_context(|| format!("cannot listen on {address}; name a free HOST:PORT"))?;
        Ok(Self { address: socket.local_addr()?, socket, signals: Signals::catch()?, settings })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn is_local(&self) -> bool {
        self.address.ip().is_loopback()
    }

    pub fn announce(&self, app: &App, url: &str) -> Result<()> {
        eprintln!("Listening on {url}");
        app.print(&json!({ "url": url }), |_| Ok(()))
    }

    /// Serves until a signal comes, then finishes the requests and the workers' steps that are in hand.
    pub async fn run(self, memory: Memory, local_user: Option<LocalUser>) -> Result<()> {
        let is_shared = !self.is_local() || !self.settings.allow_host.is_empty();
        let Self { socket, mut signals, settings: Settings { allow_host, limits }, .. } = self;
        let (workers, timeout) = (memory.start_workers(), limits.timeout());
        let monitor = Arc::new(Monitor::new(memory.clone(), &workers, timeout));
        let auth = Auth::new(memory.clone(), local_user, timeout);
        let routes = routes::all(memory, auth, monitor.clone(), Hosts::new(allow_host), is_shared, limits);
        let listener = Listener::new(socket, Lane::all_places(&limits) + SPARE_CONNECTIONS, timeout);

        let stopping = CancellationToken::new();
        let serving = axum::serve(listener, routes.into_make_service_with_connect_info::<Peer>());
        let mut serving = pin!(serving.with_graceful_shutdown(stopping.clone().cancelled_owned()).into_future());
        tokio::select! {
            ended = &mut serving => return Ok(ended?),
            () = monitor.watch() => {}
            () = signals.next() => stopping.cancel(),
        }
        eprintln!("Stopping");
        tokio::select! {
            drained = serving => drained?,
            () = sleep(timeout) => note("some requests were cut short; every acknowledged write is kept"),
            () = signals.next() => return Ok(()),
        }
        Ok(workers.stop().await?)
    }
}

/// The requests to stop: SIGINT and SIGTERM, or Ctrl-C.
#[cfg(unix)]
struct Signals([signal::unix::Signal; 2]);
#[cfg(windows)]
struct Signals(signal::windows::CtrlC);

#[cfg(unix)]
impl Signals {
    fn catch() -> io::Result<Self> {
        use signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
impl Signals {
    fn catch() -> io::Result<Self> {
        signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
