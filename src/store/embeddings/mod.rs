//! A store's vectors: making those that are missing, keeping them, and dropping those that are not needed.

mod backlog;
mod facts;
mod parts;
mod user;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use super::user_indexes::UserIndexes;
use crate::digest::Digest;
use crate::error::{ErrorKind, Result};
use crate::lock::{Lock, lock_path};
use crate::log::Owner;
use crate::progress::Unit;
use crate::projection::vector::{self, EmbeddingFile};
pub(crate) use parts::Embeddings;
pub(crate) use user::UserEmbeddings;

impl Embeddings {
    pub fn of(&self, user: impl Into<Owner>) -> UserEmbeddings<'_> {
        self.with(self.indexes.of(user))
    }

    /// The same [in passing](Indexes::in_passing).
    pub fn in_passing(&self, owner: Owner) -> UserEmbeddings<'_> {
        self.with(self.indexes.in_passing(owner))
    }

    pub fn with(&self, indexes: Arc<UserIndexes>) -> UserEmbeddings<'_> {
        UserEmbeddings { all: self, indexes }
    }

    /// Embeds these users' backlogs, which are about as long as given, and gives how many episodes that was. No model is
    /// loaded if they are empty.
    pub fn embed_all(&self, backlogs: &[(Owner, usize)]) -> Result<usize> {
        let (mut done, total) = (0, backlogs.iter().map(|&(_, length)| length).sum());
        for &(owner, _) in backlogs {
            let own = self.in_passing(owner);
            own.fetch_all()?;
            if own.pending()? > 0 {
                done += own.drain(&self.models.space()?, |more| self.report(done + more, total))?;
            }
        }
        if done > 0 {
            self.report(total, total);
        }
        Ok(done)
    }

    /// Embeds every user's facts that have no vector.
    pub fn embed_all_facts(&self) -> Result<()> {
        self.indexes.owners()?.into_iter().try_for_each(|owner| self.in_passing(owner).embed_facts())
    }

    /// Embeds all of these users' episodes, of which they have so many, with another model while searches go on with the
    /// present one. Then it changes the store to that.
    pub fn reembed(&self, model: &str, episodes: &[(Owner, usize)]) -> Result<usize> {
        let space = self.models.other_space(model)?;
        let (mut done, total) = (0, episodes.iter().map(|&(_, count)| count).sum());
        for &(owner, _) in episodes {
            let own = self.with(self.indexes.apart(owner, self.log.shared().is_none()));
            done += own.drain(&space, |more| self.report(done + more, total))?;
        }
        self.report(total, total);
        self.descriptor.update(|descriptor| descriptor.embedding = Some(space.record.clone()))?;
        self.prune(&self.owners()?)?;
        self.embed_all_facts().map(|()| done)
    }

    /// Drops these users' stored vectors that no live episode or fact needs, and theirs by every other model.
    pub fn prune(&self, owners: &[Owner]) -> Result<()> {
        self.prune_also(owners, &HashSet::default())
    }

    /// Checks the stored vectors' checksums and length.
    pub fn verify(&self) -> Result<()> {
        let Some(record) = self.descriptor.read()?.embedding else { return Ok(()) };
        EmbeddingFile::undivided(&self.folder, record.digest()).verify()?;
        self.owners()?.into_iter().try_for_each(|owner| record.file(&self.folder, owner).verify())
    }

    /// Returns to the backlog the texts whose stored vectors are damaged or lost, and those that a server refused.
    pub fn repair(&self) -> Result<()> {
        let Some(record) = self.descriptor.read()?.embedding else { return Ok(()) };
        self.divide()?;
        for owner in self.owners()? {
            match record.file(&self.folder, owner).verify() {
                Err(error) if error.kind() == ErrorKind::Damaged => self.prune(&[owner])?,
                verdict => verdict?,
            }
            let own = self.in_passing(owner);
            own.fetch_all()?;
            let refused = HashSet::from_iter(own.vectors(&record)?.refused());
            if !refused.is_empty() {
                self.prune_also(&[owner], &refused)?;
            }
        }
        Ok(())
    }

    /// The users who may have vectors in this folder.
    pub fn owners(&self) -> Result<Vec<Owner>> {
        let mut owners = BTreeSet::from_iter(self.indexes.owners()?);
        for model in EmbeddingFile::models(&self.folder)? {
            owners.extend(EmbeddingFile::owners(&self.folder, model)?);
        }
        Ok(Vec::from_iter(owners))
    }

    /// Gives each user their part of the one file that format 1 kept, if it is still there. The caller holds no projection.
    pub fn divide(&self) -> Result<()> {
        if EmbeddingFile::undivided_models(&self.folder)?.is_empty() {
            return Ok(());
        }
        let _lock = Lock::acquire(&lock_path(&self.folder, "dividing"))?;
        self.descriptor.prepare_to_write()?;
        let model = self.descriptor.read()?.embedding.map(|record| record.digest());
        // A host of a shared log can fetch its vectors again.
        if let Some(model) = model.filter(|_| self.log.shared().is_none()) {
            let mut all = vector::Embeddings::default();
            all.refresh(&EmbeddingFile::undivided(&self.folder, model))?;
            for owner in self.log.read()?.owners()? {
                let file = EmbeddingFile::new(&self.folder, model, owner);
                if !file.exists() {
                    file.create(all.entries(self.in_passing(owner).needed()?.into_iter()))?;
                }
            }
        }
        let models = EmbeddingFile::undivided_models(&self.folder)?;
        models.into_iter().try_for_each(|model| EmbeddingFile::undivided(&self.folder, model).remove())
    }

    fn prune_also(&self, owners: &[Owner], unwanted: &HashSet<Digest>) -> Result<()> {
        self.divide()?;
        let model = self.descriptor.read()?.embedding.map(|record| record.digest());
        let needed = |owner| -> Result<Vec<_>> {
            Ok(self.in_passing(owner).needed()?.into_iter().filter(|it| !unwanted.contains(it)).collect())
        };
        if let Some((shared, model)) = self.log.shared().zip(model) {
            let mut asked = BTreeSet::from_iter(owners.iter().copied());
            if shared.has_unowned_embeddings()? {
                asked.extend(self.log.read()?.owners()?);
            }
            let needs = asked.into_iter().map(|owner| Ok((owner, needed(owner)?))).collect::<Result<Vec<_>>>()?;
            shared.retain_embeddings(model, &needs)?;
        }
        let models = EmbeddingFile::models(&self.folder)?;
        for &owner in owners {
            self.unfinished.lock().remove(&owner);
            for &kept in &models {
                let file = EmbeddingFile::new(&self.folder, kept, owner);
                let is_wanted = Some(kept) == model && file.exists();
                let needed: HashSet<_> = is_wanted.then(|| needed(owner)).transpose()?.into_iter().flatten().collect();
                file.retain_only(|content| needed.contains(&content))?;
            }
        }
        EmbeddingFile::remove_empty_folders(&self.folder)
    }

    fn report(&self, done: usize, total: usize) {
        self.progress.report("embedding", Unit::Episodes, done.min(total) as u64, total as u64);
    }
}
