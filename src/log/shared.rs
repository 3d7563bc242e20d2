//! What the hosts of one log share besides its events.

use super::Lineage;
use crate::digest::Digest;
use crate::error::Result;

/// The part of a store that is kept beside a shared log, because every host must agree on it or would pay for it again.
pub(crate) trait Shared: super::SharedTokens {
    /// The store's descriptor, if one has been written.
    fn record(&self) -> Result<Option<String>>;

    /// Replaces the descriptor by what `revise` makes of it, alone among all writers.
    fn revise_record(&self, revise: &mut dyn FnMut(Option<&str>) -> Result<String>) -> Result<()>;

    /// An empty set of claims.
    fn claims(&self) -> Result<Box<dyn Claims>>;

    /// The encoded embeddings that there are of these contents, one after another.
    fn embeddings(&self, model: Digest, contents: &[Digest]) -> Result<Vec<u8>>;

    /// Keeps each content's encoded embedding, unless the log has been rewritten since `lineage`.
    fn add_embeddings(&self, model: Digest, entries: &[(Digest, Vec<u8>)], lineage: Lineage) -> Result<()>;

    /// Erases every embedding but this model's of these contents.
    fn retain_embeddings(&self, model: Digest, contents: &[Digest]) -> Result<()>;
}

/// Names that no other holder on any host has, until they are released or dropped, or their process dies.
pub(crate) trait Claims: Send + Sync {
    /// Gives `false` at once if another has the name.
    fn try_claim(&self, name: Digest) -> Result<bool>;

    fn release_all(&self) -> Result<()>;
}
