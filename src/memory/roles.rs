//! Confining roles in PostgreSQL to one user each.

use annals_schemas::UserId;

use super::Memory;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{ConfinedRole, Key, Shared};
use crate::store::traces::Erased;
use crate::store::{Store, Write};

impl Memory {
    /// Has PostgreSQL itself keep `role`, which must exist, to the memories of `user`, whatever SQL it sends.
    ///
    /// The log must be in PostgreSQL, and this process must be the owner of its tables. The role loses any other rights on
    /// them, and is refused if it has a way round row-level security. The store's embedding model is loaded and recorded,
    /// since a confined role may not choose it. Calling it again changes nothing.
    pub async fn confine_role(&self, role: impl Into<String>, user: UserId) -> Result<ConfinedRole> {
        let role = role.into();
        self.blocking(move |store| confine(store, &role, &user).map(|()| ConfinedRole { role, user })).await
    }

    /// Undoes [`confine_role`](Self::confine_role), and leaves the role with no rights on the store. The memories stay.
    pub async fn release_role(&self, role: impl Into<String>) -> Result<()> {
        let role = role.into();
        self.blocking(move |store| server(store)?.release(&role)).await
    }

    /// The roles that are confined, by name.
    pub async fn confined_roles(&self) -> Result<Vec<ConfinedRole>> {
        self.blocking(|store| server(store)?.confined_roles()).await
    }

    /// The user whom this process's own role is confined to, if it is.
    ///
    /// Whatever counts, checks or works for every user then covers that one alone. Snapshots, sync, migration, a change of
    /// model and tokens are refused.
    pub fn confined_to(&self) -> Option<&UserId> {
        self.store.confined_to.as_ref()
    }
}

fn server(store: &Store) -> Result<&dyn Shared> {
    store.log.check_unconfined("manage roles")?;
    store.log.shared().ok_or_else(|| {
        Error::new(ErrorKind::Invalid, "only a store in PostgreSQL has roles")
            .with_hint("`annals migrate --backend postgres` moves it there")
    })
}

/// First does for the whole store what the role will need, and may not do.
fn confine(store: &Store, role: &str, user: &UserId) -> Result<()> {
    let server = server(store)?;
    store.descriptor.read()?.vectors.check_confinable()?;
    store.models.space()?;
    // Erasing a key that is nobody's settles the salt, in an event that holds nothing else.
    let salted = || Erased::of(&*store.log.read()?)?.at(&Key::salt());
    if salted()?.is_none() {
        store.writer.write(vec![Write::Erase(vec![Key::salt()])])?;
    }
    let salt = salted()?.ok_or_else(|| Error::damaged("the log lacks the event that it has just been given"))?;
    // Embeddings of format 1 get their owners, and an index its tables.
    store.embeddings.prune(&[])?;
    store.remote.purge()?;
    server.confine(role, user, salt)
}
