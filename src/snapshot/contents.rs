//! A snapshot's four tables, read or written together.

use std::collections::BTreeMap;

use annals_schemas::table::{EmbeddingRow, EpisodeRow, FactRow};
use annals_schemas::{Manifest, Record, UserId};

use super::location::{Draft, Location};
use super::table::{Table, TableWriter};
use crate::error::Result;
use crate::projection::Projection;
use crate::projection::graph::Graph;

/// The tables from which the others follow.
pub(super) struct Contents {
    pub events: Table<Record>,
    pub embeddings: Table<EmbeddingRow>,
}

impl Contents {
    /// Checks every file against the manifest.
    pub fn open(location: &dyn Location, manifest: &Manifest) -> Result<Self> {
        Table::<EpisodeRow>::open(location, manifest)?;
        Table::<FactRow>::open(location, manifest)?;
        Ok(Self { events: Table::open(location, manifest)?, embeddings: Table::open(location, manifest)? })
    }
}

pub(super) struct ContentsWriter {
    pub events: TableWriter<Record>,
    pub episodes: TableWriter<EpisodeRow>,
    pub embeddings: TableWriter<EmbeddingRow>,
    facts: TableWriter<FactRow>,
    graphs: BTreeMap<UserId, Graph>,
}

impl ContentsWriter {
    pub fn create(draft: &mut dyn Draft) -> Result<Self> {
        Ok(Self {
            events: TableWriter::create(draft)?,
            episodes: TableWriter::create(draft)?,
            embeddings: TableWriter::create(draft)?,
            facts: TableWriter::create(draft)?,
            graphs: BTreeMap::new(),
        })
    }

    /// Takes in events for the table of facts, which follows from the whole log, even in an increment.
    pub fn learn_facts(&mut self, records: &[Record]) -> Result<()> {
        records.iter().try_for_each(|it| self.graphs.entry(it.event.change.user().clone()).or_default().apply(it))
    }

    /// Completes the files, and enters them in the manifest.
    pub fn finish(mut self, manifest: &mut Manifest) -> Result<()> {
        for (user, graph) in self.graphs {
            let row = |fact| FactRow { user: user.clone(), fact };
            self.facts.append(&graph.timeline()?.facts().cloned().map(row).collect::<Vec<_>>())?;
        }
        self.events.finish(manifest)?;
        self.episodes.finish(manifest)?;
        self.embeddings.finish(manifest)?;
        self.facts.finish(manifest)
    }
}
