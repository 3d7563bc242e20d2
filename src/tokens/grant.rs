//! What a token allows.

use annals_schemas::limits::{MAX_NAME_BYTES, check_line};
use annals_schemas::{Invalid, Time, UserId};
use serde::{Deserialize, Serialize};

use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};

/// Lets people and secret scanners tell what it is.
const PREFIX: &str = "annals_";
const ID_DIGITS: usize = 12;

/// All that is kept of a token, besides its hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Grant {
    /// The start of its hash.
    pub id: String,
    /// Whom it acts for; none for a service token.
    pub user: Option<UserId>,
    /// What it is for.
    pub name: Option<String>,
    /// When it was made.
    pub created: Time,
    /// The first moment at which it is no good.
    pub expires: Option<Time>,
    /// Whether it acts for any user.
    #[serde(default)]
    pub service: bool,
    /// Whether it may change nothing.
    #[serde(default)]
    pub read_only: bool,
}

impl Grant {
    /// Whether it is no good at `time`.
    pub fn has_expired(&self, time: Time) -> bool {
        self.expires.is_some_and(|expires| expires <= time)
    }

    /// One that has lost its user is damaged, and must not pass for a service token.
    pub(super) fn parse(json: &[u8]) -> Result<Self, String> {
        let grant: Self = serde_json::from_slice(json).map_err(|cause| cause.to_string())?;
        if grant.service == grant.user.is_none() { Ok(grant) } else { Err("it does not say whom it is for".into()) }
    }

    pub(super) fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(|cause| Error::caused_by(ErrorKind::Invalid, cause))
    }
}

/// A token that is to be made. Unless it says otherwise, it may write, and does not expire.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[must_use]
pub struct NewToken {
    user: Option<UserId>,
    /// What it is for, to tell it from others in a list.
    pub name: Option<String>,
    /// The first moment at which it is no good.
    pub expires: Option<Time>,
    /// Whether it may change nothing.
    pub read_only: bool,
}

impl NewToken {
    /// One that acts for this user alone.
    pub fn for_user(user: UserId) -> Self {
        Self { user: Some(user), ..Self::for_service() }
    }

    /// One that acts for any user, and manages their tokens.
    pub fn for_service() -> Self {
        Self { user: None, name: None, expires: None, read_only: false }
    }

    pub(super) fn granted(self, hash: &str, clock: &Clock) -> Result<Grant> {
        let Self { user, name, expires, read_only } = self;
        name.iter().try_for_each(|name| check_line("name", name, MAX_NAME_BYTES))?;
        let (id, created, expires) = (hash[..ID_DIGITS].to_owned(), clock.stamp(), expires.map(|it| clock.local(it)));
        match expires {
            Some(past) if past <= created => Err(Invalid::new("expiry", format!("{past} has passed")).into()),
            _ => Ok(Grant { id, service: user.is_none(), user, name, created, expires, read_only }),
        }
    }
}

/// A token as it is kept.
pub(super) struct Kept {
    pub hash: String,
    pub grant: Grant,
}

pub(crate) fn secret() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Storage, format!("the system has no random numbers: {cause}")))?;
    Ok(format!("{PREFIX}{}", blake3::Hash::from(bytes)))
}

pub(super) fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}
