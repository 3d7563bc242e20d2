//! The tokens that the hosts of one log share.

use annals_schemas::UserId;

use crate::error::Result;

/// A token that has not been revoked, as a backend keeps it.
pub(crate) struct TokenRow {
    pub hash: String,
    /// None for a service token.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "only a shared log reads it"))]
    pub user: Option<String>,
    /// What it grants, as JSON.
    pub grant: String,
}

/// What a backend knows of a token.
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "only a shared log gives one"))]
pub(crate) enum TokenState {
    Unknown,
    Revoked,
    Granted(String),
}

/// Each change holds for every host on return, and may safely be made twice.
pub(crate) trait SharedTokens {
    fn token(&self, hash: &str) -> Result<TokenState>;

    /// One user's, or else all.
    fn tokens(&self, user: Option<&UserId>) -> Result<Vec<TokenRow>>;

    /// Leaves out any that is known, or has been revoked.
    fn add_tokens(&self, tokens: &[TokenRow]) -> Result<()>;

    /// Keeps only the hashes, known or not, so that no copy in a host's folder is good either.
    fn revoke_tokens(&self, hashes: &[&str]) -> Result<()>;

    /// Keeps nothing of them.
    fn delete_tokens(&self, hashes: &[&str]) -> Result<()>;

    /// Clears what revoked and deleted tokens granted from the backend's own files.
    fn scrub_tokens(&self) -> Result<()>;
}
