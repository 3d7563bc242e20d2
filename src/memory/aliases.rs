//! Other names for entities.

use std::collections::BTreeMap;

use annals_schemas::Alias;
use annals_schemas::limits::{MAX_NAME_BYTES, check_line};
use annals_schemas::name::normal;

use super::UserMemory;
use super::facts::entity;
use crate::error::{Error, ErrorKind, Result};
use crate::store::Write;

impl UserMemory {
    /// Makes `name` stand for another entity, in every fact past and to come.
    pub async fn add_alias(&self, name: impl Into<String>, stands_for: impl Into<String>) -> Result<()> {
        let [name, target] = [name.into(), stands_for.into()].map(|name| entity(&name).to_owned());
        check_line("alias", &name, MAX_NAME_BYTES)?;
        check_line("entity", &target, MAX_NAME_BYTES)?;
        self.blocking(move |store, user| {
            if store.indexes.timeline(user)?.stands_for(&target, &name) {
                return Err(Error::new(ErrorKind::Invalid, format!("{target:?} already stands for {name:?}")));
            }
            store.writer.write(vec![Write::Alias(Alias { user: user.clone(), name, entity: Some(target) })]).map(drop)
        })
        .await
    }

    /// Undoes an alias, so that its name is an entity of its own again.
    pub async fn remove_alias(&self, name: impl Into<String>) -> Result<()> {
        let name = entity(&name.into()).to_owned();
        self.blocking(move |store, user| {
            if !store.indexes.timeline(user)?.aliases().keys().any(|alias| normal(alias) == normal(&name)) {
                return Err(Error::new(ErrorKind::NotFound, format!("the user {user} has no alias {name:?}")));
            }
            store.writer.write(vec![Write::Alias(Alias { user: user.clone(), name, entity: None })]).map(drop)
        })
        .await
    }

    /// Each alias, and what it stands for.
    pub async fn aliases(&self) -> Result<BTreeMap<String, String>> {
        self.blocking(|store, user| Ok(store.indexes.timeline(user)?.aliases())).await
    }
}
