//! The person who ran `annals ui`, whose secrets are in no file and end with the process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use annals::{Tokens, UserId};
use anyhow::Result;

pub struct LocalUser {
    user: UserId,
    token: String,
    /// Stands in for the token on the browser's command line, which other accounts can read. It is good once.
    ticket: String,
    is_ticket_used: AtomicBool,
}

impl LocalUser {
    pub fn new(user: UserId) -> Result<Self> {
        Ok(Self { user, token: Tokens::secret()?, ticket: Tokens::secret()?, is_ticket_used: AtomicBool::new(false) })
    }

    /// A link that signs in any number of times. A fragment is never sent, so it reaches no log.
    pub fn link(&self, url: &str) -> String {
        format!("{url}/#token={}", self.token)
    }

    pub fn one_time_link(&self, url: &str) -> String {
        format!("{url}/#ticket={}", self.ticket)
    }

    pub fn user_of(&self, token: &str) -> Option<UserId> {
        is_same(token, &self.token).then(|| self.user.clone())
    }

    /// Gives the token for the ticket.
    pub fn redeem(&self, ticket: &str) -> Option<&str> {
        (is_same(ticket, &self.ticket) && !self.is_ticket_used.swap(true, Relaxed)).then_some(&self.token)
    }
}

/// Hashes compare in constant time.
fn is_same(given: &str, secret: &str) -> bool {
    blake3::hash(given.as_bytes()) == blake3::hash(secret.as_bytes())
}
