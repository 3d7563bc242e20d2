//! What each user has in hand, and has lately asked for. One who has neither takes no memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use annals::UserId;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::body::MAX_USERS_BYTES;
use super::lane::{ByLane, Lane};
use crate::cli::operations::quota::Quota;
use crate::cli::serve::limits::Limits;

/// Idle accounts are dropped whenever their number has doubled, from this.
const FEWEST_SWEPT: usize = 256;

/// A user, and whether a service acts for them. That counts apart, so no flood keeps a service from revoking its token.
type Holder = (UserId, bool);

pub struct Account {
    pub places: ByLane<Arc<Semaphore>>,
    pub turns: ByLane<Arc<Semaphore>>,
    pub bytes: Arc<Semaphore>,
    pub quota: Arc<Quota>,
}

struct Entry {
    account: Arc<Account>,
    /// When the requests so far will have been paid for, at the user's rate.
    paid_until: Instant,
}

pub struct Accounts {
    limits: Limits,
    turns: ByLane<usize>,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    entries: HashMap<Holder, Entry>,
    sweep_at: usize,
    /// When the last request was charged. One that it overtook on the way to the lock is charged as of then.
    latest: Option<Instant>,
}

impl Accounts {
    pub fn new(limits: Limits) -> Self {
        Self { limits, turns: ByLane::new(Lane::turns), book: Mutex::default() }
    }

    /// Counts a request against the rate, or says how long it is until one would be taken.
    pub fn charge(&self, holder: Holder, now: Instant) -> Result<Arc<Account>, Duration> {
        let mut book = self.book.lock();
        let now = book.latest.map_or(now, |latest| latest.max(now));
        book.latest = Some(now);
        if book.entries.len() >= book.sweep_at {
            book.entries.retain(|_, entry| entry.paid_until > now || Arc::strong_count(&entry.account) > 1);
            let room = (2 * book.entries.len()).max(FEWEST_SWEPT);
            book.entries.shrink_to(room);
            book.sweep_at = room;
        }
        let entry = book.entries.entry(holder).or_insert_with(|| Entry { account: self.open(), paid_until: now });
        let price = Duration::from_secs(1).checked_div(self.limits.user_rate).unwrap_or_default();
        let debt = entry.paid_until.saturating_duration_since(now) + price;
        match debt.saturating_sub(price * self.limits.user_burst) {
            Duration::ZERO => entry.paid_until = now + debt,
            wait => return Err(wait),
        }
        Ok(entry.account.clone())
    }

    fn open(&self) -> Arc<Account> {
        let room = |size| Arc::new(Semaphore::new(size));
        Arc::new(Account {
            places: ByLane::new(|_| room(self.limits.user_requests.into())),
            turns: ByLane::new(|lane| room(self.turns[lane])),
            bytes: room(MAX_USERS_BYTES),
            quota: Arc::new(Quota::new(self.limits.user_size)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accounts(user_rate: u32, user_burst: u32) -> Accounts {
        let mut limits = Limits::default();
        (limits.user_rate, limits.user_burst) = (user_rate, user_burst);
        Accounts::new(limits)
    }

    fn user(name: impl ToString) -> Holder {
        (name.to_string().parse().unwrap(), false)
    }

    #[test]
    fn a_burst_is_taken_at_once_and_then_the_rate() {
        let (accounts, start) = (accounts(10, 3), Instant::now());
        let waits = [0, 0, 0, 0, 40, 100, 100, 9000, 9000, 9000, 9000]
            .map(|millis| accounts.charge(user("ana"), start + Duration::from_millis(millis)))
            .map(|charged| charged.err().unwrap_or_default().as_millis());
        assert_eq!(waits, [0, 0, 0, 100, 60, 0, 100, 0, 0, 0, 100]);
    }

    #[test]
    fn a_rate_of_zero_is_no_limit_in_whatever_order_requests_are_charged() {
        let (accounts, start) = (accounts(0, 1), Instant::now());
        assert!(
            (0..1000).all(|number| accounts.charge(user("ana"), start + Duration::from_micros(number % 7)).is_ok())
        );
    }

    #[test]
    fn only_users_with_a_request_in_hand_or_a_debt_are_remembered() {
        let (accounts, start) = (accounts(10, 1), Instant::now());
        let in_hand = accounts.charge(user("ana"), start).unwrap();
        let at = |number| start + Duration::from_millis(number);
        for number in 0..20_000 {
            accounts.charge(user(number), at(number)).unwrap();
            assert!(accounts.charge(user(number.saturating_sub(50)), at(number)).is_err());
            assert!(accounts.book.lock().entries.len() <= FEWEST_SWEPT);
        }
        assert!(Arc::ptr_eq(&in_hand, &accounts.charge(user("ana"), at(20_000)).unwrap()));
    }
}
