//! Taking what was forgotten out of a snapshot, which keeps its name, its time and its place in a chain.
//!
//! The new files, or the changes to the old, are first published as a hidden snapshot beside it, and then take effect.
//! If that is cut short, [`finish`] completes it.

use annals_schemas::table::EpisodeRow;
use annals_schemas::{Change, FORMAT_VERSION, Manifest, Seq};

use super::amend::Amendment;
use super::contents::{Contents, ContentsWriter};
use super::location::{Draft, FILES, FilePatch, Location, MANIFEST};
use super::manifest;
use super::survivors::{Request, Survivors};
use crate::error::{IoContext, Result};
use crate::log::{self, StoreView, View};

const SUFFIX: &str = ".rewritten";

/// The snapshot that an entry of this name is to replace, if it is to replace one.
pub(super) fn replaced(name: &str) -> Option<&str> {
    name.strip_prefix('.')?.strip_suffix(SUFFIX)
}

/// Rewrites the snapshot `name` in `parent`. If it holds nothing that was forgotten, only its manifest changes.
pub(super) fn rewrite(
    (parent, name): (&dyn Location, &str),
    mut manifest: Manifest,
    log: &dyn StoreView,
    request: Option<Request>,
) -> Result<()> {
    let (snapshot, erased_through) = (parent.join(name), log.last_erasure()?.map(Into::into));
    let mut draft;
    if let Some(amendment) = Amendment::of(&*snapshot, &manifest, log)? {
        draft = replacement(parent, name).draft()?;
        amendment.write(&mut *draft, &mut manifest)?;
    } else {
        let contents = Contents::open(&*snapshot, &manifest)?;
        let survivors = Survivors::of(&contents.events, manifest.position.seq, log, request)?;
        if survivors.edits.is_empty() && manifest.erased_through == erased_through {
            return Ok(());
        }
        draft = replacement(parent, name).draft()?;
        if !survivors.edits.is_empty() {
            manifest.version = FORMAT_VERSION;
            write_tables(&contents, survivors, log, &mut *draft, &mut manifest)?;
        }
    }
    manifest.erased_through = erased_through;
    manifest::write(&mut *draft, &manifest)?;
    draft.publish()?;
    finish(parent, name)
}

/// Puts the files of a published replacement in place, and removes it, published or not.
pub(super) fn finish(parent: &dyn Location, name: &str) -> Result<()> {
    let (new, old) = (replacement(parent, name), parent.join(name));
    if new.open(MANIFEST)?.is_some() {
        for name in FILES.iter().rev() {
            let Some(mut file) = new.open(name)? else { continue };
            match FilePatch::read(&mut file).at("read the changes to", name.as_ref())? {
                Some(patch) => old.patch(name, &patch),
                None => old.replace(name, file),
            }?;
        }
    }
    new.remove()
}

fn replacement(parent: &dyn Location, name: &str) -> Box<dyn Location> {
    parent.join(&format!(".{name}{SUFFIX}"))
}

fn write_tables(
    old: &Contents,
    Survivors { mut edits, revisions }: Survivors,
    log: &dyn View,
    draft: &mut dyn Draft,
    manifest: &mut Manifest,
) -> Result<()> {
    let mut new = ContentsWriter::create(draft)?;
    if let Some(base) = &manifest.base {
        for batch in log::batches_after(log, Seq::default()) {
            let mut records = batch?.records;
            records.retain(|it| {
                it.seq <= base.seq && manifest.user.as_ref().is_none_or(|user| user == it.event.change.user())
            });
            new.learn_facts(&records)?;
        }
    }
    old.events.for_each_batch(|records| {
        let records: Vec<_> = records.into_iter().filter_map(|record| log::edited(record, &mut edits)).collect();
        new.learn_facts(&records)?;
        new.events.append(&records)?;
        let rows = records.into_iter().filter_map(|record| match record.event.change {
            Change::Episode(it) if revisions.contains(&record.seq) => {
                Some(EpisodeRow { seq: record.seq, episode: it.episode })
            }
            _ => None,
        });
        new.episodes.append(&rows.collect::<Vec<_>>())
    })?;
    old.embeddings.for_each_batch(|mut rows| {
        rows.retain(|row| revisions.contains(&row.seq));
        new.embeddings.append(&rows)
    })?;
    new.finish(manifest)
}
