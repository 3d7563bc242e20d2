//! The files of a target that a store has read or written, and enough of what each holds to know which to erase from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use annals_schemas::ItemName;
use annals_schemas::item::Item;
use foldhash::HashSet;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::file::Slot;
use crate::digest::Digest;
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::items::names_in;
use crate::log::catching_panics;

/// By name, each file as JSON; and its marks, which are read only to erase.
const FILES: TableDefinition<&str, &[u8]> = TableDefinition::new("files");
const MARKS: TableDefinition<&str, &[u8]> = TableDefinition::new("marks");

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct KnownFile {
    /// As it was listed; none if this store has written it, and has yet to see it there.
    pub stamp: Option<String>,
    pub slot: Slot,
    pub member: Option<String>,
}

/// The [names](names_in) of a file's items, shortened. A file that the store may not rewrite needs none.
#[derive(Default)]
pub(super) struct Marks(Vec<Digest>);

impl Marks {
    pub fn add(&mut self, item: &Item) {
        self.0.extend(names_in(item).iter().map(|name| Digest::of(&name.0)));
    }
}

/// It holds hashes and no text, and can be lost: what is not known is read again.
pub(super) struct Known {
    path: PathBuf,
    database: Database,
    pub files: BTreeMap<String, KnownFile>,
}

impl Known {
    pub fn open(path: PathBuf) -> Result<Self> {
        let open = |path: PathBuf| {
            disk::open_or_create(&path)?;
            let load = || -> Result<_, redb::Error> {
                let database = Database::builder().set_cache_size(8 << 20).create(&path)?;
                let mut files = BTreeMap::new();
                let table = match database.begin_read()?.open_table(FILES) {
                    Err(redb::TableError::TableDoesNotExist(_)) => return Ok((database, files)),
                    table => table?,
                };
                for entry in table.iter()? {
                    let (name, json) = entry?;
                    files.extend(serde_json::from_slice(json.value()).ok().map(|file| (name.value().to_owned(), file)));
                }
                Ok((database, files))
            };
            let (database, files) = catching_panics(|| load().map_err(|cause| failed(&path, cause)))?;
            Ok(Self { path, database, files })
        };
        open(path.clone()).or_else(|_: Error| disk::remove(&path).and_then(|()| open(path)))
    }

    /// Notes files that are new, or have changed.
    pub fn add(&mut self, new: Vec<(String, KnownFile, Option<Marks>)>) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        self.write(|transaction| {
            let (mut files, mut all_marks) = (transaction.open_table(FILES)?, transaction.open_table(MARKS)?);
            for (name, file, marks) in &new {
                files.insert(&**name, &*serde_json::to_vec(file).unwrap_or_default())?;
                if let Some(Marks(marks)) = marks {
                    all_marks.insert(&**name, bytemuck::cast_slice(marks))?;
                }
            }
            Ok(())
        })?;
        self.files.extend(new.into_iter().map(|(name, file, _)| (name, file)));
        Ok(())
    }

    /// Forgets each file that `goes`.
    pub fn remove(&mut self, goes: impl Fn(&str, &KnownFile) -> bool) -> Result<()> {
        let gone = Vec::from_iter(self.files.extract_if(.., |name, file| goes(name, file)).map(|(name, _)| name));
        if gone.is_empty() {
            return Ok(());
        }
        self.write(|transaction| {
            for mut table in [transaction.open_table(FILES)?, transaction.open_table(MARKS)?] {
                gone.iter().try_for_each(|name| table.remove(&**name).map(drop))?;
            }
            Ok(())
        })
    }

    /// The files that may hold a thing with any of these names.
    pub fn holding<'a>(&self, names: impl Iterator<Item = &'a ItemName>) -> Result<Vec<String>> {
        let sought: HashSet<_> = names.map(|name| Digest::of(&name.0).0.to_ne_bytes()).collect();
        let search = || -> Result<_, redb::Error> {
            let (table, mut found) = (self.database.begin_read()?.open_table(MARKS)?, Vec::new());
            for entry in table.iter()? {
                let (name, marks) = entry?;
                let has_any = marks.value().as_chunks().0.iter().any(|mark| sought.contains(mark));
                found.extend(has_any.then(|| name.value().to_owned()));
            }
            Ok(found)
        };
        if self.files.is_empty() { Ok(Vec::new()) } else { search().map_err(|cause| failed(&self.path, cause)) }
    }

    fn write(&self, change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>) -> Result<()> {
        let commit = || -> Result<(), redb::Error> {
            let transaction = self.database.begin_write()?;
            change(&transaction)?;
            Ok(transaction.commit()?)
        };
        commit().map_err(|cause| failed(&self.path, cause))
    }
}

fn failed(path: &Path, cause: redb::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot use {}: {cause}", path.display()))
        .with_hint("it can be deleted, and the next sync then reads the whole target")
}
