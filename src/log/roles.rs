//! The roles that a shared log's server confines to one user each.

use annals_schemas::{Seq, UserId};
use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};

/// A role in PostgreSQL that the database itself keeps to one user's memories.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ConfinedRole {
    /// The role's name.
    pub role: String,
    /// The only user whom it reaches.
    pub user: UserId,
}

/// Under a confined role, a log has only its user's events, and the erasures that concern them.
pub(crate) trait Roles {
    /// The user whom this process's own role is confined to, if it is.
    fn confined_to(&self) -> Result<Option<&UserId>>;

    fn confined_roles(&self) -> Result<Vec<ConfinedRole>>;

    /// The event at `salt` has the store's salt and names no user, so every role may read it.
    fn confine(&self, role: &str, user: &UserId, salt: Seq) -> Result<()>;

    /// Leaves the role with no rights on the store.
    fn release(&self, role: &str) -> Result<()>;
}

/// The refusal of a role that is confined to `user`, which cannot do `what`.
pub(crate) fn confined(user: &UserId, what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("this PostgreSQL role is confined to user {user}, and cannot {what}"))
        .with_hint("that takes the role that owns the store's tables")
}

/// The same for a role that was asked to act for someone else.
pub(crate) fn confined_to_another(user: &UserId) -> Error {
    confined(user, "act for another").with_hint(format!("name user {user}, as with --user or ANNALS_USER"))
}
