//! The secret that a target's machines share.

use std::fmt;
use std::str::FromStr;

use age::pq::{Identity, Recipient};
use age::secrecy::ExposeSecret;

use crate::error::{Error, ErrorKind, Result};
use crate::settings::secret;

pub(super) const VARIABLE: &str = "ANNALS_SYNC_KEY";

/// The key of a sync target. It is an identity of [age](https://age-encryption.org), which can read the target's files.
///
/// Whoever has it can read and change all that is synced there. Without it, nobody can.
#[derive(Clone)]
pub struct SyncKey {
    identity: Identity,
    recipient: Recipient,
}

impl SyncKey {
    /// A new, random one.
    pub fn generate() -> Self {
        Self::of(Identity::generate())
    }

    /// The key as text, which [`parse`](str::parse) reads.
    pub fn reveal(&self) -> String {
        self.identity.to_string().expose_secret().to_owned()
    }

    fn of(identity: Identity) -> Self {
        Self { recipient: identity.to_public(), identity }
    }

    /// Those in [`VARIABLE`], which may have several.
    pub(crate) fn in_environment() -> Result<Vec<Self>> {
        let text = secret(VARIABLE).unwrap_or_default();
        let keys = text.split(|c: char| c.is_whitespace() || c == ',').filter(|key| !key.is_empty());
        let in_variable = |error| Error::new(ErrorKind::Invalid, format!("{VARIABLE} cannot be used: {error}"));
        let hint = "copy all of the key that `annals sync --new-key` printed";
        keys.map(|key| key.parse().map_err(|error: Error| in_variable(error).with_hint(hint))).collect()
    }

    /// What tells its files from another key's, without opening them. The recipient stays secret, since it can write.
    pub(super) fn tag(&self) -> String {
        blake3::hash(format!("annals sync {}", self.recipient).as_bytes()).to_hex()[..8].to_owned()
    }

    pub(super) fn seal(&self, plain: &[u8]) -> Result<Vec<u8>> {
        age::encrypt(&self.recipient, plain).map_err(|cause| Error::caused_by(ErrorKind::Storage, cause))
    }

    pub(super) fn open(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        age::decrypt(&self.identity, sealed).map_err(|cause| Error::damaged(format!("it cannot be decrypted: {cause}")))
    }
}

impl FromStr for SyncKey {
    type Err = Error;

    /// An error never repeats the text.
    fn from_str(key: &str) -> Result<Self> {
        let identity = key.trim_matches(|c: char| !c.is_ascii_alphanumeric()).to_ascii_uppercase().parse();
        let message = "a sync key begins AGE-SECRET-KEY-PQ-1, and this one does not, or is mistyped or cut short";
        identity.map(Self::of).map_err(|_| Error::new(ErrorKind::Invalid, message))
    }
}

impl fmt::Debug for SyncKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SyncKey").field(&self.tag()).finish()
    }
}
