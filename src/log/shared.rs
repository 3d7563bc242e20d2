//! What the hosts of one log share besides its events.

use super::{Lineage, Owner};
use crate::digest::Digest;
use crate::error::Result;

/// The part of a store that is kept beside a shared log, because every host must agree on it or would pay for it again.
pub(crate) trait Shared: super::SharedTokens + super::Roles {
    /// The store's descriptor, if one has been written.
    fn record(&self) -> Result<Option<String>>;

    /// Replaces the descriptor by what `revise` makes of it, alone among all who do.
    fn revise_record(&self, revise: &mut dyn FnMut(Option<&str>) -> Result<String>) -> Result<()>;

    /// An empty set of claims.
    fn claims(&self) -> Result<Box<dyn Claims>>;

    /// The encoded embeddings that there are of these contents of a user's, one after another.
    fn embeddings(&self, model: Digest, owner: Owner, contents: &[Digest]) -> Result<Vec<u8>>;

    /// How many of them have none.
    fn missing_embeddings(&self, model: Digest, owner: Owner, contents: &[Digest]) -> Result<usize>;

    /// Keeps each content's encoded embedding, unless the user's events have been rewritten since `lineage`.
    fn add_embeddings(
        &self,
        model: Digest,
        owner: Owner,
        entries: &[(Digest, Vec<u8>)],
        lineage: Lineage,
    ) -> Result<()>;

    /// Whether there are any of format 1, which do not say whose they are.
    fn has_unowned_embeddings(&self) -> Result<bool>;

    /// Erases every embedding of these users' but that of the contents named, every one by another model, and every
    /// unowned one that they do not name.
    fn retain_embeddings(&self, model: Digest, needed: &[(Owner, Vec<Digest>)]) -> Result<()>;
}

/// Names that no other holder on any host has, until they are released or dropped, or their process dies.
pub(crate) trait Claims: Send + Sync {
    /// Gives `false` at once if another has the name.
    fn try_claim(&self, name: Digest) -> Result<bool>;

    fn release_all(&self) -> Result<()>;
}
