//! Receiving a body, within the memory that bodies may take.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;

use annals::limits::MAX_TEXT_BYTES;
use axum::body::{Body, Bytes, HttpBody};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::cli::serve::failure::{Code, Failure, Result};

/// Room for the longest episode, though JSON's escapes triple it.
pub const MAX_BODY_BYTES: usize = 4 * MAX_TEXT_BYTES;
/// So much of each body needs no room, and so no large ones can keep a search out.
pub const SMALL_BODY_BYTES: usize = 64 << 10;
/// The most in one user's bodies in hand, and in all.
pub(super) const MAX_USERS_BYTES: usize = 2 * MAX_BODY_BYTES;
pub(super) const MAX_HELD_BYTES: usize = 4 * MAX_BODY_BYTES;

/// The room that a body takes, of its user's and of the server's.
pub(super) struct Room([OwnedSemaphorePermit; 2]);

/// Room is taken as bytes arrive, so a mere claim holds none.
pub(super) async fn receive(mut body: Body, users: &Arc<Semaphore>, servers: &Arc<Semaphore>) -> Result<(Bytes, Room)> {
    let take = |bytes: usize| -> Result<_> {
        let [users, servers] = [users, servers].map(|room| room.clone().try_acquire_many_owned(bytes as u32));
        Ok([users.map_err(|_| Failure::greedy("bytes"))?, servers.map_err(|_| Failure::overloaded("bytes"))?])
    };
    let check = |bytes: u64| match MAX_BODY_BYTES {
        limit if bytes <= limit as u64 => Ok(()),
        limit => Err(Failure::new(Code::TooLarge, format!("the body is over the limit of {limit} bytes"))),
    };
    check(body.size_hint().lower())?;
    let (mut bytes, mut room) = (Vec::new(), Room(take(0)?));
    while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
        let frame = frame.map_err(|cause| Failure::new(Code::Invalid, format!("the body broke off: {cause}")))?;
        let chunk = frame.into_data().unwrap_or_default();
        let length = bytes.len() + chunk.len();
        check(length as u64)?;
        let more = take(length.saturating_sub(SMALL_BODY_BYTES).min(chunk.len()))?;
        room.0.iter_mut().zip(more).for_each(|(held, more)| held.merge(more));
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes.into(), room))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_large_body_needs_its_users_room_and_the_servers_and_a_small_one_neither() {
        let [ana, ben, server] = [100, 100, 150].map(|room| Arc::new(Semaphore::new(room)));
        let send = async |user, over| receive(vec![0; SMALL_BODY_BYTES + over].into(), user, &server).await;
        let refusal = async |user, over| send(user, over).await.err().unwrap().head().0.as_u16();
        let held = send(&ana, 100).await.unwrap();
        assert_eq!([refusal(&ana, 1).await, refusal(&ben, 51).await], [429, 503]);
        let _full = send(&ben, 50).await.unwrap();
        assert!(send(&ana, 0).await.is_ok());
        drop(held);
        assert!(send(&ana, 100).await.is_ok());
    }
}
