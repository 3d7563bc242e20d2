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

/// Accepts connections while there is room. The rest wait in the system's queue.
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
        let (activity, deadline) = (Activity::default(), Box::pin(sleep(timeout)));
        (Connection { stream, activity, timeout, deadline, is_closing: false, _place }, peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

/// Whether a connection has a request in hand, so that it is the client who waits.
#[derive(Clone, Default)]
struct Activity(Arc<AtomicBool>);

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
    let Activity(is_busy) = peer.activity;
    is_busy.store(true, Relaxed);
    let response = next.run(request).await;
    is_busy.store(false, Relaxed);
    response
}

/// Fails once the server has waited `timeout` since it last sent anything: for a request's whole head, or for room to
/// send more. Receiving does not renew the deadline, so neither does a trickle.
pub struct Connection {
    stream: TcpStream,
    activity: Activity,
    timeout: Duration,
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
        if self.activity.0.load(Relaxed) {
            self.set_deadline(context, self.timeout);
            return Poll::Pending;
        }
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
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
        this.set_deadline(context, this.timeout);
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
