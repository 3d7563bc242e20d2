//! Bounds the requests in hand, and the threads and memory that they take, for each user and in all.
//!
//! A request is charged to its user's rate, takes a place in its [`Lane`], and is received. What does not fit is refused
//! at once. It then waits for one of its user's turns, and is dropped if its client leaves. Once it has begun it runs to
//! its end, and holds all that it took until then.

mod accounts;
mod body;
mod lane;

use std::sync::Arc;
use std::time::Instant;

use annals::Memory;
use axum::body::{Body, Bytes};
use axum::response::Response;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::access::Client;
use super::auth::Actor;
use super::census::Census;
use super::failure::{Code, Failure, Result};
use super::health::Traffic;
use super::limits::Limits;
use accounts::{Account, Accounts};
pub use body::{MAX_BODY_BYTES, SMALL_BODY_BYTES};
use lane::ByLane;
pub use lane::Lane;

/// The last quarter of a lane's places is kept for users who hold fewer than this.
const FEW: usize = 4;

pub struct Admission {
    memory: Memory,
    census: Census,
    traffic: Traffic,
    limits: Limits,
    accounts: Accounts,
    places: ByLane<Arc<Semaphore>>,
    bytes: Arc<Semaphore>,
}

/// A request whose body has arrived.
pub struct Received<'a> {
    admission: &'a Admission,
    actor: Actor,
    account: Arc<Account>,
    place: Place,
    room: body::Room,
    pub body: Bytes,
}

struct Place {
    lane: Lane,
    _held: [OwnedSemaphorePermit; 2],
}

impl Admission {
    pub fn new(memory: Memory, census: Census, traffic: Traffic, limits: Limits) -> Self {
        let room = |size| Arc::new(Semaphore::new(size));
        let (places, bytes) = (ByLane::new(|lane| room(lane.places(&limits))), room(body::MAX_HELD_BYTES));
        Self { memory, census, traffic, limits, accounts: Accounts::new(limits), places, bytes }
    }

    pub async fn receive(&self, actor: Actor, lane: Lane, body: Body) -> Result<Received<'_>> {
        let account = self.accounts.charge((actor.user.clone(), actor.is_service), Instant::now()).map_err(|wait| {
            let cause = format!("the user is over the limit of {} requests a second", self.limits.user_rate);
            Failure::new(Code::RateLimited, cause).retry_after(wait)
        })?;
        let (place, patience) = (self.place(&account, lane)?, self.limits.timeout());
        let late = |_| Failure::new(Code::Timeout, format!("the body did not arrive within {patience:?}"));
        let (body, room) =
            timeout(patience, body::receive(body, &account.bytes, &self.bytes)).await.map_err(late)??;
        Ok(Received { admission: self, actor, account, place, room, body })
    }

    fn place(&self, account: &Account, lane: Lane) -> Result<Place> {
        let (users, servers) = (account.places[lane].clone(), self.places[lane].clone());
        let held = usize::from(self.limits.user_requests) - users.available_permits();
        if held >= FEW && servers.available_permits() <= lane.places(&self.limits) / 4 {
            return Err(Failure::greedy(lane.requests()));
        }
        let users = users.try_acquire_owned().map_err(|_| Failure::greedy(lane.requests()))?;
        let servers = servers.try_acquire_owned().map_err(|_| Failure::overloaded(lane.requests()))?;
        Ok(Place { lane, _held: [users, servers] })
    }
}

impl Received<'_> {
    /// For a request whose kind only its body tells.
    pub fn move_to(&mut self, lane: Lane) -> Result<()> {
        if lane != self.place.lane {
            self.place = self.admission.place(&self.account, lane)?;
        }
        Ok(())
    }

    /// Runs `work` in the user's turn, on a thread of its own: a large body or reply must not hold up the threads that
    /// serve every connection.
    pub async fn run<F>(self, work: impl FnOnce(Client, Bytes) -> F + Send + 'static) -> Result<Response>
    where
        F: Future<Output = Result<Response>>,
    {
        let Self { admission: Admission { memory, census, traffic, limits, .. }, actor, account, place, room, body } =
            self;
        let lane = place.lane;
        let turn = account.turns[lane].clone().acquire_many_owned(lane.turns_for(body.len()));
        let turn = timeout(limits.timeout(), turn).await.ok().and_then(Result::ok).ok_or_else(|| {
            Failure::new(Code::Overloaded, format!("the user's earlier {} have not ended", lane.requests()))
                .retry_after(Default::default())
        })?;

        let vitals = match lane {
            Lane::Read => Some(&traffic.reads),
            Lane::Write => Some(&traffic.writes),
            Lane::Job | Lane::Export => None,
        };
        let quota = account.quota.clone();
        let held = Arc::new((vitals.map(|vitals| vitals.begin()), (place, room, turn, account)));
        let user = memory.user(&actor.user)?.on_error({
            let held = held.clone();
            move |error| held.0.iter().for_each(|attempt| attempt.fail(error))
        });
        let client = Client::new(actor, user, memory.tokens(), census.clone(), quota, body.len());
        let runtime = Handle::current();
        let done = spawn_blocking(move || {
            let reply = runtime.block_on(work(client, body))?;
            held.0.iter().filter(|_| reply.status().is_success()).for_each(|attempt| attempt.succeed());
            Ok(reply)
        });
        done.await.map_err(|panic| Failure::private(Code::Internal, "the request met a bug", panic))?
    }
}
