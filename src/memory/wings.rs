//! The wings and rooms that memories are filed under.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::name::{normal, same};
use annals_schemas::{Episode, Seq, UserId};
use foldhash::HashMap;
use serde::Serialize;

use super::UserMemory;
use crate::error::{Error, ErrorKind, Result};
use crate::spelling::nearest;
use crate::store::Store;

/// A project or person, and how much is filed under it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Wing {
    /// Its name, as its earliest episode spells it; none for the episodes that are in no wing.
    pub name: Option<String>,
    /// How many episodes it holds.
    pub episodes: usize,
    /// Its rooms, by name.
    pub rooms: Vec<Room>,
}

/// A topic within a wing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Room {
    /// Its name; none for the wing's episodes that are in no room.
    pub name: Option<String>,
    /// How many episodes it holds.
    pub episodes: usize,
}

impl UserMemory {
    /// One wing. If no episode or fact is in it, the error's hint gives the name that was probably meant.
    pub async fn wing(&self, name: impl Into<String>) -> Result<Wing> {
        let name = name.into();
        self.blocking(move |store, user| wing(store, user, &name)).await
    }

    /// The wings that hold episodes, and their rooms, by name, with counts.
    pub async fn wings(&self) -> Result<Vec<Wing>> {
        self.blocking(wings).await
    }
}

/// A notice for an empty result, if the wing that it was to come from does not exist.
pub(super) fn unknown_wing(store: &Store, user: &UserId, name: Option<&str>) -> Result<Option<String>> {
    match name.map(|name| wing(store, user, name)).transpose() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Some(error.explain())),
        found => found.map(|_| None),
    }
}

fn wing(store: &Store, user: &UserId, name: &str) -> Result<Wing> {
    let wings = wings(store, user)?;
    if let Some(wing) = wings.iter().find(|wing| wing.name.as_deref().is_some_and(|it| same(it, name))) {
        return Ok(wing.clone());
    }
    let timeline = store.indexes.timeline(user)?;
    let of_facts: BTreeSet<_> = timeline.facts().filter_map(|fact| fact.wing.as_deref()).collect();
    if let Some(&name) = of_facts.iter().find(|it| same(it, name)) {
        return Ok(Wing { name: Some(name.to_owned()), episodes: 0, rooms: Vec::new() });
    }
    let hint = match nearest(name, wings.iter().filter_map(|wing| wing.name.as_deref()).chain(of_facts)) {
        Some(meant) => format!("did you mean {meant:?}?"),
        None => "`annals wings` lists them".to_owned(),
    };
    Err(Error::new(ErrorKind::NotFound, format!("the user {user} has no wing {name:?}")).with_hint(hint))
}

fn wings(store: &Store, user: &UserId) -> Result<Vec<Wing>> {
    let mut places = HashMap::default();
    for (order, row) in store.indexes.of(user).catalog()?.live_rows().enumerate() {
        places.entry((row.wing, row.room)).or_insert((order, row.seq, 0)).2 += 1;
    }
    // The catalog holds digests, so each place's names are read from its earliest episode.
    let mut places = Vec::from_iter(places.into_values());
    places.sort_unstable();
    let counts: HashMap<Seq, usize> = places.iter().map(|&(_, seq, count)| (seq, count)).collect();
    let mut wings = BTreeMap::new();
    for (seq, Episode { wing: name, room, .. }) in
        store.indexes.episodes(user, places.iter().map(|&(_, seq, _)| seq))?
    {
        let wing = wings.entry(name.as_deref().map(normal)).or_insert(Wing { name, episodes: 0, rooms: Vec::new() });
        wing.episodes += counts[&seq];
        wing.rooms.push(Room { name: room, episodes: counts[&seq] });
    }
    for wing in wings.values_mut() {
        wing.rooms.sort_by_cached_key(|room| room.name.as_deref().map(normal));
    }
    Ok(wings.into_values().collect())
}
