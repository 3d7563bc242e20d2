//! From an id as it was given to the episode or the fact that it names.

use annals_schemas::{EpisodeId, FactId, Id, ShortId};

use super::UserMemory;
use crate::error::{Error, ErrorKind, Result};

impl UserMemory {
    /// The whole id of the episode or fact that a short one names. A whole id is given back unchecked.
    pub async fn resolve(&self, id: Id) -> Result<Id> {
        let Id::Short(short) = id else { return Ok(id) };
        self.blocking(move |store, user| {
            let timeline = store.indexes.timeline(user)?;
            let facts = timeline.facts().map(|fact| fact.id).filter(|id| id.short() == short);
            let indexes = store.indexes.of(user);
            let catalog = indexes.catalog()?;
            let rows = catalog.live_rows().filter(|row| row.short_id == short);
            let episodes = store.indexes.episodes(user, rows.map(|row| row.seq))?.into_iter().map(|(_, it)| it.id);
            let named = facts.map(|id| (Id::Fact(id), id.to_string()));
            let (ids, names): (Vec<_>, Vec<_>) =
                named.chain(episodes.map(|id| (Id::Episode(id), id.to_string()))).unzip();
            match ids[..] {
                [id] => Ok(id),
                [] => Err(Error::new(ErrorKind::NotFound, format!("the user {user} has no episode or fact {short}"))),
                _ => Err(ambiguous(short, &names)),
            }
        })
        .await
    }

    /// The episode that `id` names or, for a fact, the last one that it was read in.
    pub async fn episode_behind(&self, id: Id) -> Result<EpisodeId> {
        if let Id::Episode(id) = self.resolve(id).await? {
            return Ok(id);
        }
        let fact = self.why(self.fact_id(id).await?).await?.fact;
        fact.evidence.iter().rev().find_map(|evidence| evidence.episode).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("fact {} rests on no episode", fact.id))
                .with_hint("`why` says where it came from")
        })
    }

    /// The fact that `id` names. It is an error if it names an episode.
    pub async fn fact_id(&self, id: Id) -> Result<FactId> {
        match self.resolve(id).await? {
            Id::Fact(id) => Ok(id),
            _ => Err(Error::new(ErrorKind::Invalid, "that id is an episode's, not a fact's")
                .with_hint("`why` lists the facts that were read in it, and `fact say` states one")),
        }
    }

    /// The episodes that `ids` name. It is an error if one names a fact.
    pub async fn episode_ids(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<EpisodeId>> {
        let mut episodes = Vec::new();
        for id in ids {
            match self.resolve(id).await? {
                Id::Episode(id) => episodes.push(id),
                _ => return Err(Error::new(ErrorKind::Invalid, "that id is a fact's, not an episode's")),
            }
        }
        Ok(episodes)
    }
}

fn ambiguous(short: ShortId, ids: &[String]) -> Error {
    Error::new(ErrorKind::Invalid, format!("{short} is the end of {}", ids.join(" and ")))
        .with_hint("give the whole id")
}
