//! Bounds the requests in hand and the memory that their bodies take. What does not fit is refused at once.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use annals::limits::MAX_TEXT_BYTES;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::failure::{Code, Failure, Result};

/// Room for the longest episode, though JSON's escapes triple it.
pub const MAX_BODY_BYTES: usize = 4 * MAX_TEXT_BYTES;
/// The most in all the bodies in hand.
const MAX_HELD_BYTES: usize = 4 * MAX_BODY_BYTES;
/// The most from one who has shown no token.
const STRANGERS_BYTES: usize = 1024;

pub struct Admission {
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    max_body_bytes: usize,
    timeout: Duration,
}

impl Admission {
    pub fn for_clients(max_requests: usize, timeout: Duration) -> Self {
        let [requests, bytes] = [max_requests, MAX_HELD_BYTES].map(|room| Arc::new(Semaphore::new(room)));
        Self { requests, bytes, max_body_bytes: MAX_BODY_BYTES, timeout }
    }

    pub fn for_strangers(max_requests: usize, timeout: Duration) -> Self {
        Self { max_body_bytes: STRANGERS_BYTES, ..Self::for_clients(max_requests, timeout) }
    }

    /// The whole body, and the room that it takes. Room is taken as bytes arrive, so a mere claim holds none.
    async fn receive(&self, mut body: Body) -> Result<(Vec<u8>, OwnedSemaphorePermit)> {
        let take = |bytes| self.bytes.clone().try_acquire_many_owned(bytes).map_err(|_| Failure::overloaded("bytes"));
        let check = |bytes: u64| match self.max_body_bytes {
            limit if bytes <= limit as u64 => Ok(()),
            limit => Err(Failure::new(Code::TooLarge, format!("the body is over the limit of {limit} bytes"))),
        };
        check(body.size_hint().lower())?;
        let (mut bytes, mut room) = (Vec::new(), take(0)?);
        while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
            let frame = frame.map_err(|cause| Failure::new(Code::Invalid, format!("the body broke off: {cause}")))?;
            let chunk = frame.into_data().unwrap_or_default();
            check((bytes.len() + chunk.len()) as u64)?;
            room.merge(take(chunk.len() as u32)?);
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, room))
    }
}

pub async fn admit(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Result<Response> {
    let place = admission.requests.clone().try_acquire_owned().map_err(|_| Failure::overloaded("requests"))?;
    let (head, body) = request.into_parts();
    let late = |_| Failure::new(Code::Timeout, format!("the body did not arrive within {:?}", admission.timeout));
    let (body, room) = timeout(admission.timeout, admission.receive(body)).await.map_err(late)??;

    // The library's work goes on when a client hangs up, so it is a task that holds the place, and not the connection.
    let work = tokio::spawn(async move {
        let _held = (place, room);
        next.run(Request::from_parts(head, body.into())).await
    });
    work.await.map_err(|panic| Failure::private(Code::Internal, "the request met a bug", panic))
}
