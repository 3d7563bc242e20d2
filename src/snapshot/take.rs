//! Taking a snapshot.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use annals_schemas::table::{EmbeddingRow, EpisodeRow};
use annals_schemas::{Change, EmbeddingModel, LogPosition, Manifest, Record, Revision, Seq, UserId};

use super::Snapshots;
use super::archive;
use super::contents::{Contents, ContentsWriter};
use super::location::{self, Draft, Location};
use super::manifest;
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{Lock, lock_path};
use crate::log::{self, Key, Owner, StoreView, UserView, View};
use crate::progress::Unit;
use crate::projection::vector::{Chunk, Content};
use crate::store::{ModelRecord, UserEmbeddings};

/// What a snapshot is to hold. The default is the whole store.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
#[must_use]
#[expect(missing_docs, reason = "each field is described by the method that sets it")]
pub struct SnapshotOptions {
    pub user: Option<UserId>,
    pub base: Option<PathBuf>,
    pub is_pseudonymised: bool,
}

impl SnapshotOptions {
    /// Only one user's memories.
    pub fn user(self, user: UserId) -> Self {
        Self { user: Some(user), ..self }
    }

    /// Only what has happened since the snapshot in this folder or at this `s3://` URL, which a restore will then need too.
    pub fn base(self, folder: impl Into<PathBuf>) -> Self {
        Self { base: Some(folder.into()), ..self }
    }

    /// Only the facts, with pseudonyms for people and their details, and without quotes. It cannot be restored.
    pub fn pseudonymise(self, is_pseudonymised: bool) -> Self {
        Self { is_pseudonymised, ..self }
    }
}

/// Writes a snapshot to a folder or an `s3://` URL, where there must be nothing yet.
pub(crate) fn take(store: &Snapshots, target: &Path, options: &SnapshotOptions) -> Result<Manifest> {
    let target = location::named(target, Path::new(""))?;
    match take_to(store, &*target, options) {
        // With this lock held, the scrub that is under way cannot finish, nor another begin on this host.
        Err(error) if error.is_outdated() => {
            let _turn = Lock::acquire(&lock_path(store.folder, archive::LOCK))?;
            log::across_erasures(|| take_to(store, &*target, options))
        }
        taken => taken,
    }
}

pub(super) fn take_to(store: &Snapshots, target: &dyn Location, options: &SnapshotOptions) -> Result<Manifest> {
    store.log.check_unconfined("take a snapshot")?;
    let base = options.base.as_deref().map(|base| location::named(base, Path::new(""))).transpose()?;
    store.log.settle()?;
    let view = store.log.read()?;
    let mut manifest = Manifest::new(store.clock.stamp(), view.head()?.into());
    manifest.user = options.user.clone();
    manifest.erased_through = view.last_erasure()?.map(Into::into);
    manifest.home = if store.log.is_empty()? { Vec::new() } else { store.descriptor.home()?.stamp() };
    manifest.base = base.map(|base| continuation(&*view, &*base, options)).transpose()?;

    let mut draft = target.draft()?;
    write_tables(store, &*view, &mut *draft, &mut manifest)?;
    // While a view is open the log cannot reuse its pages, and an upload may take long.
    drop(view);
    manifest::write(&mut *draft, &manifest)?;
    draft.publish().map(|()| manifest)
}

/// Where the snapshot in `base` ends, if it is whole and the new one can go on from there.
fn continuation(view: &dyn View, base: &dyn Location, options: &SnapshotOptions) -> Result<LogPosition> {
    let manifest = manifest::read(base)?;
    let (position, head) = (&manifest.position, LogPosition::from(view.head()?));
    let is_outdated = position.generation < head.generation || view.seq_of(&Key::tombstone())? > Some(position.seq);
    let why = if manifest.is_pseudonymised {
        "it is pseudonymised".to_owned()
    } else if manifest.user != options.user {
        "it is not of the same users".to_owned()
    } else if position.store == head.store && is_outdated {
        "memories have been forgotten since it was taken".to_owned()
    } else if position.seq.0 > 0 && view.position(position.seq)?.map(Into::into).as_ref() != Some(position) {
        "it is of another store, or this one has been rolled back".to_owned()
    } else {
        match Contents::open(base, &manifest) {
            Err(damage) if damage.kind() == ErrorKind::Damaged => damage.to_string(),
            opened => return opened.map(|_| manifest.position),
        }
    };
    Err(Error::new(ErrorKind::Invalid, format!("cannot continue from {base}: {why}")).with_hint("take a full snapshot"))
}

fn write_tables(store: &Snapshots, view: &dyn StoreView, draft: &mut dyn Draft, manifest: &mut Manifest) -> Result<()> {
    let model = store.descriptor.read()?.embedding;
    manifest.embedding_model = model.clone().map(|ModelRecord { name, probe }| EmbeddingModel::new(name, probe));
    let after = manifest.base.as_ref().map(|base| base.seq).unwrap_or_default();

    // What is hidden but not yet scrubbed must not get out.
    let (mut edits, mut tables) = (log::edits(view)?, ContentsWriter::create(draft)?);
    let mut owners = BTreeSet::new();
    for batch in log::batches_after(view, Seq::default()) {
        let log::Batch { records, end, .. } = batch?;
        let mut records: Vec<_> = records.into_iter().filter_map(|record| log::edited(record, &mut edits)).collect();
        records.retain(|record| manifest.user.as_ref().is_none_or(|user| user == record.event.change.user()));
        tables.learn_facts(&records)?;

        records.retain(|record| record.seq > after);
        tables.events.append(&records)?;
        let live = live_revisions(view, records)?.into_iter().map(|(seq, it)| EpisodeRow { seq, episode: it.episode });
        let live = Vec::from_iter(live);
        owners.extend(live.iter().map(|row| Owner::from(&row.episode.user)));
        tables.episodes.append(&live)?;
        store.progress.report("writing the snapshot", Unit::Events, end.seq().0, manifest.position.seq.0);
    }
    // Vectors are kept by user, and so are written by user.
    for (model, owner) in model.iter().flat_map(|model| owners.iter().map(move |&owner| (model, owner))) {
        let (own, embeddings) = (UserView::of(view, owner)?, store.embeddings.in_passing(owner));
        for batch in log::batches_after(&own, after) {
            tables.embeddings.append(&embeddings_of(&embeddings, model, &live_revisions(view, batch?.records)?)?)?;
        }
    }
    tables.finish(manifest)
}

/// The revisions among `records` that nothing in the view supersedes.
fn live_revisions(view: &dyn View, records: Vec<Record>) -> Result<Vec<(Seq, Revision)>> {
    let mut live = Vec::new();
    view.expect_keys(&mut records.iter().filter_map(|record| match &record.event.change {
        Change::Episode(Revision { episode, .. }) => Some(Key::id(&episode.user, episode.id)),
        _ => None,
    }))?;
    for Record { seq, event } in records {
        if let Change::Episode(revision) = event.change
            && view.seq_of(&Key::id(&revision.episode.user, revision.episode.id))? == Some(seq)
        {
            live.push((seq, revision));
        }
    }
    Ok(live)
}

fn embeddings_of(own: &UserEmbeddings, model: &ModelRecord, live: &[(Seq, Revision)]) -> Result<Vec<EmbeddingRow>> {
    let contents = Vec::from_iter(live.iter().map(|(_, revision)| Content::digest(revision)));
    let stored = own.stored(model, &contents)?;
    let rows = live.iter().zip(&contents).flat_map(|((seq, revision), content)| {
        stored.get(content).into_iter().flatten().map(|Chunk { span, vector }| EmbeddingRow {
            episode: revision.episode.id,
            seq: *seq,
            span: span.start as u32..span.end as u32,
            vector: vector.values().to_vec(),
        })
    });
    Ok(rows.collect())
}
