//! Connections that are limited in number, and that no client can hold by being slow.

use std::io::{self, IoSlice};
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use axum::serve::IncomingStream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep};

/// How long a closing connection goes on reading. Closed with input unread, it would be reset, and a client that was
/// still sending its body would never see why it was refused.
const LINGER: Duration = Duration::from_secs(1);

/// How long a connection may be idle while all are taken.
const CROWDED_TIMEOUT: Duration = Duration::from_secs(1);

/// Accepts connections while there is room. The rest wait in the system's queue, and others then make way for them.
pub struct Listener {
    socket: TcpListener,
    places: Arc<Semaphore>,
    timeout: Duration,
}

impl Listener {
    pub fn new(socket: TcpListener, max_connections: usize, timeout: Duration) -> Self {
        Self { socket, places: Arc::new(Semaphore::new(max_connections)), timeout }
    }
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let (_place, timeout) = (self.places.clone().acquire_owned().await.ok(), self.timeout);
        let (stream, peer) = axum::serve::Listener::accept(&mut self.socket).await;
        // Without it a reply is only slower.
        stream.set_nodelay(true).ok();
        let activity = Activity { is_busy: Arc::default(), places: self.places.clone() };
        let (last_sent, deadline) = (Instant::now(), Box::pin(sleep(CROWDED_TIMEOUT)));
        (Connection { stream, activity, timeout, last_sent, deadline, is_closing: false, _place }, peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

#[derive(Clone)]
struct Activity {
    /// Whether the connection has a request in hand, so that it is the client who waits.
    is_busy: Arc<AtomicBool>,
    places: Arc<Semaphore>,
}

impl Activity {
    fn is_crowded(&self) -> bool {
        self.places.available_permits() == 0
    }
}

/// What a request knows of its connection.
#[derive(Clone)]
pub struct Peer {
    pub address: IpAddr,
    activity: Activity,
}

impl Connected<IncomingStream<'_, Listener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
        Self { address: stream.remote_addr().ip(), activity: stream.io().activity.clone() }
    }
}

pub async fn mark_busy(ConnectInfo(peer): ConnectInfo<Peer>, request: Request, next: Next) -> Response {
    peer.activity.is_busy.store(true, Relaxed);
    let mut response = next.run(request).await;
    peer.activity.is_busy.store(false, Relaxed);
    if peer.activity.is_crowded() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// Fails once the server has waited `timeout` since it last sent anything: for a request's whole head, or for room to
/// send more. Receiving does not renew the deadline, so neither does a trickle.
pub struct Connection {
    stream: TcpStream,
    activity: Activity,
    timeout: Duration,
    last_sent: Instant,
    /// When to think again, or to stop lingering.
    deadline: Pin<Box<Sleep>>,
    is_closing: bool,
    _place: Option<OwnedSemaphorePermit>,
}

impl Connection {
    fn set_deadline(&mut self, context: &mut Context, wait: Duration) {
        self.deadline.as_mut().reset(Instant::now() + wait);
        // Polled, so that it wakes a connection that does nothing more.
        _ = self.deadline.as_mut().poll(context);
    }

    fn wait<T>(&mut self, context: &mut Context) -> Poll<io::Result<T>> {
        ready!(self.deadline.as_mut().poll(context));
        if self.activity.is_busy.load(Relaxed) {
            self.last_sent = Instant::now();
        } else if self.is_closing || self.last_sent.elapsed() >= self.timeout || self.is_in_the_way() {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        self.set_deadline(context, CROWDED_TIMEOUT);
        Poll::Pending
    }

    fn is_in_the_way(&self) -> bool {
        self.activity.is_crowded() && self.last_sent.elapsed() >= CROWDED_TIMEOUT
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.stream).poll_read(context, buffer) {
            Poll::Pending => self.wait(context),
            read => read,
        }
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(self: Pin<&mut Self>, context: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let Poll::Ready(written) = Pin::new(&mut this.stream).poll_write_vectored(context, parts) else {
            return this.wait(context);
        };
        this.last_sent = Instant::now();
        this.set_deadline(context, CROWDED_TIMEOUT);
        Poll::Ready(written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if !self.is_closing {
            ready!(Pin::new(&mut self.stream).poll_shutdown(context))?;
            self.is_closing = true;
            self.set_deadline(context, LINGER);
        }
        let mut discarded = [0; 16 << 10];
        while Instant::now() < self.deadline.deadline() {
            let mut buffer = ReadBuf::new(&mut discarded);
            ready!(self.as_mut().poll_read(context, &mut buffer))?;
            if buffer.filled().is_empty() {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}
