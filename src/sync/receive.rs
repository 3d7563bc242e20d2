//! Taking in the files that the store does not know.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use annals_schemas::item::Item;
use foldhash::HashMap;

use super::SyncProblem;
use super::exchange::Exchange;
use super::file::{Contents, FULL_BYTES, FileName, Line, MAX_BYTES};
use super::known::{KnownFile, Marks};
use super::target::Listed;
use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Owner, UserView, View};
use crate::progress::Unit;
use crate::projection::vector::Chunk;
use crate::store::{Carrier, Effect, ModelRecord, Write};

/// An item, with the vectors of its contents.
type Embedded = (Item, Vec<(Digest, Vec<Chunk>)>);

/// What is read, and waits for one commit.
#[derive(Default)]
struct Batch {
    notices: Vec<Write>,
    items: Vec<Embedded>,
    files: Vec<(String, KnownFile, Option<Marks>)>,
    bytes: usize,
}

/// The files that could not be taken in, each with the cause.
pub(super) type Refused = Vec<(String, Error)>;

impl Exchange<'_> {
    /// Afterwards the known files are those of the target that can be read.
    pub fn receive(&mut self) -> Result<Refused> {
        loop {
            let listed = self.target.list()?;
            let stamps: HashMap<_, _> = listed.iter().map(|file| (&*file.name, &file.stamp)).collect();
            self.known.remove(|name, file| stamps.get(name).is_none_or(|&now| file.stamp.as_ref() != Some(now)))?;
            let is_new = |file: &&Listed| file.name.contains(".age") && !self.known.files.contains_key(&file.name);
            if let Some(refused) = self.take_in(&Vec::from_iter(listed.iter().filter(is_new)))? {
                return Ok(refused);
            }
        }
    }

    /// None if a file has gone meanwhile, as it does when another machine replaces it.
    fn take_in(&mut self, files: &[&Listed]) -> Result<Option<Refused>> {
        let (mut batch, mut refused, mut is_whole) = (Batch::default(), Refused::new(), true);
        for (done, &file) in files.iter().enumerate() {
            self.parts.progress.report("receiving", Unit::Files, done as u64, files.len() as u64);
            let name = FileName::within(&file.name);
            if name.as_ref().is_some_and(|name| name.key_tag != self.membership.key_tag) {
                refused.push((file.name.clone(), foreign("it is encrypted with another key")));
                continue;
            }
            let Some(sealed) = self.target.read(&file.name, MAX_BYTES)? else {
                is_whole = false;
                continue;
            };
            match Contents::of(&file.name, &sealed, &self.key) {
                Ok(contents) if contents.header.reach != self.membership.scope.reach() => {
                    refused.push((file.name.clone(), foreign("it is of another user or wing")));
                }
                Ok(contents) => {
                    if name.is_none_or(|name| name.to_string() != file.name) {
                        let cause =
                            "it is a duplicate, which adds nothing twice and may be deleted if the original is there";
                        self.report.notes.push(SyncProblem::new(&file.name, cause));
                    }
                    self.add_to(&mut batch, file, contents)?;
                }
                // The folder may have somebody's own files too.
                Err(_) if name.is_none() => {}
                Err(error) => refused.push((file.name.clone(), error)),
            }
            if batch.bytes >= FULL_BYTES {
                self.commit(std::mem::take(&mut batch))?;
            }
        }
        self.commit(batch)?;
        if let total @ 1.. = files.len() as u64 {
            self.parts.progress.report("receiving", Unit::Files, total, total);
        }
        Ok(is_whole.then_some(refused))
    }

    fn add_to(&mut self, batch: &mut Batch, file: &Listed, Contents { header, lines, bytes }: Contents) -> Result<()> {
        let model = header.model.map(|theirs| self.model_like(theirs)).transpose()?.flatten();
        let (scope, writer) = (&self.membership.scope, header.member.as_deref());
        let mut marks = scope.other(writer).is_none().then(Marks::default);
        for line in lines {
            self.seen.insert(line.fingerprint());
            match line {
                Line::Item(item, vectors) => {
                    let Some(item) = scope.incoming(item, writer) else { continue };
                    marks.iter_mut().for_each(|marks| marks.add(&item));
                    let vectors = model.as_ref().map(|model| vectors.for_store(&item, model)).unwrap_or_default();
                    batch.items.push((item, vectors));
                }
                Line::Notice(notice) => {
                    let via = Arc::from(&*self.membership.machine);
                    batch
                        .notices
                        .extend(scope.incoming_notice(notice, writer).map(|notice| Write::Notice { notice, via }));
                }
            }
        }
        let known = KnownFile { stamp: Some(file.stamp.clone()), slot: header.slot, member: header.member };
        batch.files.push((file.name.clone(), known, marks));
        batch.bytes += bytes;
        Ok(())
    }

    /// The store's model, if `theirs` is the same. A store that has embedded nothing takes it for the one that it would load.
    fn model_like(&self, theirs: ModelRecord) -> Result<Option<ModelRecord>> {
        let mut descriptor = self.parts.descriptor.read()?;
        if descriptor.embedding.is_none() && self.parts.models.embedding_model(&descriptor) == theirs.name {
            descriptor = self.parts.descriptor.update(|it| _ = it.embedding.get_or_insert(theirs.clone()))?;
        }
        Ok(descriptor.embedding.filter(|ours| ours.is_same_model(&theirs)))
    }

    fn commit(&mut self, Batch { notices, mut items, files, .. }: Batch) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        // After a kill, it cannot be told whether what was written calls for erasing.
        let progress = self.membership.progress.clone();
        self.reopen_notices();
        self.save()?;
        self.membership.progress = progress;

        self.parts.writer.write(notices)?;
        items = self.write_items(items)?;
        while !items.is_empty() {
            self.reopen_notices();
            self.erase()?;
            let waiting = items.len();
            items = self.write_items(items)?;
            if items.len() == waiting {
                return Err(Error::damaged("what another machine forgot could not be erased here"));
            }
        }
        self.report.files_read += files.len() as u64;
        self.known.add(files)
    }

    /// Gives back those that [wait](Effect::Waits).
    fn write_items(&mut self, items: Vec<Embedded>) -> Result<Vec<Embedded>> {
        let (store, carrier) = (&self.parts.store, Carrier::Sync(Arc::from(&*self.membership.machine)));
        // Vectors are not kept if their user's memories are erased from meanwhile.
        let (view, mut by_user) = (store.log.read()?, BTreeMap::new());
        for owner in items.iter().filter(|(_, vectors)| !vectors.is_empty()).map(|(item, _)| Owner::from(item.user())) {
            if let Entry::Vacant(user) = by_user.entry(owner) {
                user.insert((UserView::of(&*view, owner)?.lineage(), Vec::new()));
            }
        }
        drop(view);

        let writes = items.iter().map(|(item, _)| Write::Item(item.clone(), carrier.clone())).collect();
        let mut waiting = Vec::new();
        for (outcome, (item, vectors)) in self.parts.writer.write(writes)?.into_iter().zip(items) {
            if outcome.was_struck {
                self.reopen_notices();
            }
            match outcome.effect {
                Effect::Added | Effect::Updated => {
                    self.report.received += 1;
                    if let Some((_, entries)) = by_user.get_mut(&item.user().into()).filter(|_| !outcome.was_struck) {
                        entries.extend(vectors);
                    }
                }
                Effect::Forgotten => self.report.left_out += 1,
                Effect::Waits => waiting.push((item, vectors)),
                Effect::Unchanged => {}
            }
        }
        if let Some(model) = self.parts.models.recorded()? {
            for (owner, (lineage, entries)) in by_user {
                self.parts.store.embeddings.in_passing(owner).keep(&model, &entries, lineage)?;
            }
        }
        Ok(waiting)
    }
}

fn foreign(cause: &str) -> Error {
    Error::new(ErrorKind::Invalid, cause).with_hint(
        "its machine joined before the others' files had reached it: delete its files, and have it `--join` anew",
    )
}
