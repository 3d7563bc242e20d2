//! The vectors that travel with an item, so that its text is embedded once.

use std::collections::BTreeMap;
use std::path::Path;

use annals_schemas::item::Item;
use annals_schemas::{Assertion, Fact, FactId};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::error::Result;
use crate::log::Owner;
use crate::projection::graph::Wording;
use crate::projection::vector::{self, Chunk, Content, Entries};
use crate::store::ModelRecord;

/// Users whose files are mapped at once.
const MOST_OPEN: usize = 256;

/// Each is an [entry](vector::encode) in Base64.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Vectors {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    episode: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    facts: Vec<String>,
}

impl Vectors {
    /// Those that are sound, and of something that `item` has, each under the name of its content.
    pub fn for_store(&self, item: &Item, model: &ModelRecord) -> Vec<(Digest, Vec<Chunk>)> {
        let decode = |entry: &String| vector::decode(&STANDARD.decode(entry).ok()?).ok()?.pop();
        let facts = Vec::from_iter(fact_contents(item));
        let mut entries = Vec::from_iter(self.facts.iter().filter_map(decode).filter(|(it, _)| facts.contains(it)));
        if let Item::Episode(it) = item {
            let is_in_text = |chunk: &Chunk| it.version.episode.text.get(chunk.span.clone()).is_some();
            let chunks = self.episode.as_ref().and_then(decode).filter(|(_, chunks)| chunks.iter().all(is_in_text));
            // A member's words gain a speaker, and so another name, but mean the same.
            entries.extend(episode_content(item).zip(chunks.map(|(_, chunks)| chunks)));
        }
        let fits = |chunk: &Chunk| chunk.vector.values().len() == model.dimensions();
        entries.retain(|(_, chunks)| !chunks.is_empty() && chunks.iter().all(fits));
        entries
    }

    /// Drops any that may be of what was taken out of `item`.
    pub fn strike(&mut self, item: &Item) {
        self.facts.clear();
        self.episode.take_if(|_| episode_content(item).is_none());
    }
}

fn episode_content(item: &Item) -> Option<Digest> {
    let Item::Episode(it) = item else { return None };
    it.withdrawn.is_none().then(|| Content::digest_with(&it.version.episode, it.version.embedding.as_ref()))
}

fn fact_contents(item: &Item) -> impl Iterator<Item = Digest> {
    let assertions: &[Assertion] = match item {
        Item::Episode(it) => it.reading.as_ref().map_or(&[], |reading| &reading.assertions),
        Item::Kept(it) => &it.change.assertions,
        Item::Statement(it) => std::slice::from_ref(&it.change.assertion),
        _ => &[],
    };
    assertions.iter().map(|assertion| Wording::of(&Fact::begun_by(FactId::from(0), assertion)).content)
}

/// The vectors that a store has made since it last sent. Looking among just those costs nothing for all the rest.
pub(super) struct Unsent<'a> {
    folder: &'a Path,
    model: Option<ModelRecord>,
    /// How long each user's file was then.
    lengths: BTreeMap<Owner, u64>,
    open: HashMap<Owner, Entries>,
}

impl<'a> Unsent<'a> {
    pub fn new(folder: &'a Path, model: Option<ModelRecord>, lengths: BTreeMap<Owner, u64>) -> Self {
        Self { folder, model, lengths, open: HashMap::default() }
    }

    pub fn of(&mut self, owner: Owner, item: &Item) -> Result<Vectors> {
        let Some(model) = &self.model else { return Ok(Vectors::default()) };
        if !self.open.contains_key(&owner) {
            if self.open.len() == MOST_OPEN {
                self.open.clear();
            }
            let length = self.lengths.get(&owner).copied().unwrap_or_default();
            self.open.insert(owner, model.file(self.folder, owner).entries_after(length)?);
        }
        let encoded = |content| self.open[&owner].get(content).map(|entry| STANDARD.encode(entry));
        Ok(Vectors {
            episode: episode_content(item).and_then(encoded),
            facts: fact_contents(item).filter_map(encoded).collect(),
        })
    }
}
