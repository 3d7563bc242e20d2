//! Making a sound store from a damaged one.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use annals_schemas::{Change, Record};
use serde::Serialize;

use crate::backend::LOG_FILE;
use crate::disk;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::log::{self, Key, Verdict, View, Writers};
use crate::projection::folders;
use crate::projection::vector::EmbeddingFile;
use crate::store::Store;
use crate::{pseudonyms, settings};

/// What a salvage saved, and what it could not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Salvaged {
    /// How many events were copied.
    pub events: usize,
    /// The numbers of the events that are known to be lost. The very newest can be lost without a trace.
    pub lost: Vec<RangeInclusive<u64>>,
}

pub(crate) fn salvage(store: &Store, new: &Store) -> Result<Salvaged> {
    let path = store.folder.join(LOG_FILE);
    if !store.descriptor.placement.is_embedded() {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!("the log is {}, and not a file", store.descriptor.placement),
        )
        .with_hint("restore the database from its backup, or a snapshot into a new store"));
    }
    if new.folder.join(LOG_FILE).exists() || !new.log.is_empty()? {
        return Err(Error::new(ErrorKind::Invalid, format!("{} already holds a store", new.folder.display())));
    }
    let map =
        |path: &PathBuf| disk::if_present(File::open(path).and_then(|it| annals_infer::map_file(&it))).at("read", path);
    let files = log::files_with_events(&path)?.iter().map(map).collect::<Result<Vec<_>>>()?;
    let intact = log::salvage(files.iter().flatten().map(|file| &file[..]));

    let embedding = store.descriptor.read()?.embedding;
    new.descriptor.update(|descriptor| descriptor.embedding.clone_from(&embedding))?;
    for name in [settings::FILE, pseudonyms::KEY_FILE] {
        if let Some(contents) = disk::read_if_present(&store.folder.join(name))? {
            disk::replace(&new.folder.join(name), &contents)?;
        }
    }
    new.log.write(Writers::All, &mut |transaction| {
        for record in intact.records() {
            transaction.put(&relinked(record?, transaction)?)?;
        }
        Ok(Verdict::Commit)
    })?;
    // A folder that has these and no log would pass for one whose log is lost.
    if let Some(model) = &embedding {
        let undivided = |store: &Store| EmbeddingFile::undivided(&store.folder, model.digest());
        undivided(store).copy_to(&undivided(new))?;
        for owner in EmbeddingFile::owners(&store.folder, model.digest())? {
            model.file(&store.folder, owner).copy_to(&model.file(&new.folder, owner))?;
        }
    }
    new.indexes.commit()?;
    new.embeddings.prune(&new.embeddings.owners()?)?;
    Ok(Salvaged { events: intact.records().len(), lost: intact.losses(folders::furthest(&store.folder)?) })
}

/// Points a record at the latest surviving event of its episode, in case the one that it superseded is lost.
fn relinked(mut record: Record, log: &dyn View) -> Result<Record> {
    match &mut record.event.change {
        Change::Episode(it) if it.replaces.is_some() => {
            it.replaces = log.seq_of(&Key::id(&it.episode.user, it.episode.id))?
        }
        Change::Withdrawal(it) => it.replaces = log.seq_of(&Key::id(&it.user, it.episode))?.unwrap_or(it.replaces),
        _ => {}
    }
    Ok(record)
}
