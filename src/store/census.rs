//! The counts that `status` shows, without loading the projections that they come from.
//!
//! A large store keeps its last census in a file, and the next is worked out from that and the events since. If the file
//! is missing or damaged, or the events are many or of a kind whose effect only a projection knows, all is counted again.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use annals_schemas::{Change, Role, Seq};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::descriptor::ModelRecord;
use super::descriptor_file::DescriptorFile;
use super::embeddings::Embeddings;
use super::indexes::Indexes;
use crate::digest::Digest;
use crate::disk::{self, Lock};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Log, Position};
use crate::projection::keyword::foreign::is_foreign;
use crate::projection::vector::Content;

/// Below this many events, counting takes a few milliseconds, and no census is kept.
const KEPT_FROM: Seq = Seq(50_000);
const NAME: &str = "census";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Census {
    position: Position,
    /// The digest of the embedding model, and the length of its file.
    embeddings: Option<(u64, u64)>,
    /// The digests of those who have episodes.
    users: BTreeSet<u64>,
    pub episodes: usize,
    /// Those that are not in English.
    pub foreign: usize,
    /// Until all is counted again, it includes any new episode that repeats an old one's text and so shares its vector.
    pub pending_embeddings: usize,
    /// For each role, the episodes that have not been read for facts.
    unread: [usize; Role::ALL.len()],
    /// And those that an earlier local extractor read.
    read_by_superseded: [usize; Role::ALL.len()],
}

impl Census {
    pub fn users(&self) -> usize {
        self.users.len()
    }

    /// The backlog of a consolidator that reads these roles, and perhaps reads again what its forerunner read.
    pub fn unread(&self, roles: &[Role], rereads: bool) -> usize {
        let of =
            |role: &Role| self.unread[*role as usize] + usize::from(rereads) * self.read_by_superseded[*role as usize];
        roles.iter().map(of).sum()
    }
}

pub(crate) struct CensusTaker {
    pub(super) folder: PathBuf,
    pub(super) log: Arc<dyn Log>,
    pub(super) descriptor: Arc<DescriptorFile>,
    pub(super) indexes: Arc<Indexes>,
    pub(super) embeddings: Arc<Embeddings>,
}

impl CensusTaker {
    pub fn take(&self) -> Result<Census> {
        let updated = self.kept().and_then(|kept| kept.map_or(Ok(None), |kept| self.updated(kept)));
        match updated {
            Ok(Some(census)) => Ok(census),
            Err(error) if error.kind() != ErrorKind::Damaged => Err(error),
            _ => self.recount(),
        }
    }

    /// Replaces the kept census, if the store is large enough to have one.
    pub fn renew(&self) -> Result<()> {
        if self.log.read()?.last()? < KEPT_FROM { Ok(()) } else { self.recount().map(drop) }
    }

    pub fn verify(&self) -> Result<()> {
        self.kept().map(drop)
    }

    pub fn remove(&self) -> Result<()> {
        let _lock = Lock::acquire(&disk::lock_path(&self.folder, NAME))?;
        disk::remove(&self.path())
    }

    fn recount(&self) -> Result<Census> {
        let census = self.count()?;
        if census.position.seq() >= KEPT_FROM
            && let Err(error) = self.keep(&census)
        {
            tracing::debug!("the census was not kept: {error}");
        }
        Ok(census)
    }

    fn count(&self) -> Result<Census> {
        let (position, embeddings) = self.extent()?;
        let mut census = Census { position, embeddings, ..Census::default() };
        census.pending_embeddings = self.embeddings.while_loading(|| {
            for (user, catalog) in self.indexes.catalog()?.users() {
                census.users.extend((catalog.episodes > 0).then_some(user.0));
                census.episodes += catalog.episodes;
                census.foreign += catalog.foreign;
                for row in catalog.live_rows() {
                    census.unread[row.role as usize] += usize::from(row.extracted == Seq::default());
                    census.read_by_superseded[row.role as usize] += usize::from(row.is_read_by_superseded);
                }
            }
            self.embeddings.pending()
        })?;
        Ok(census)
    }

    /// `census` as of now, if that follows from the events since.
    fn updated(&self, mut census: Census) -> Result<Option<Census>> {
        let (view, record) = (self.log.read()?, self.descriptor.read()?.embedding);
        let is_same_model = census.embeddings.map(|(model, _)| model) == record.as_ref().map(|it| it.digest().0);
        if !is_same_model || !view.holds(&census.position)? {
            return Ok(None);
        }
        let tail = view.batch_after(census.position.seq())?;
        if tail.records.last().is_some_and(|record| view.last().is_ok_and(|last| record.seq < last)) {
            return Ok(None);
        }
        let (mut contents, mut unread) = (Vec::new(), HashMap::default());
        for record in &tail.records {
            match &record.event.change {
                Change::Episode(revision) if revision.replaces.is_none() => {
                    census.users.insert(Digest::of(&revision.episode.user).0);
                    census.foreign += usize::from(is_foreign(&revision.episode.text));
                    contents.push(Content::digest(revision));
                    unread.insert(record.seq, revision.episode.role);
                }
                Change::Extraction(it) if it.source > census.position.seq() => drop(unread.remove(&it.source)),
                Change::Statement(_) | Change::Alias(_) | Change::Pin(_) | Change::Project(_) => {}
                _ => return Ok(None),
            }
        }
        census.episodes += contents.len();
        unread.into_values().for_each(|role| census.unread[role as usize] += 1);
        if let Some((record, (_, length))) = record.zip(census.embeddings) {
            let file = record.file(&self.folder);
            if census.pending_embeddings > 0 && file.length()? != length {
                return Ok(None);
            }
            let embedded = file.contents_after(length)?;
            contents.retain(|content| !embedded.contains(content));
        }
        census.pending_embeddings += contents.len();
        Ok(Some(census))
    }

    /// How far the log and the embeddings have come.
    fn extent(&self) -> Result<(Position, Option<(u64, u64)>)> {
        let extent = |record: ModelRecord| record.file(&self.folder).length().map(|length| (record.digest().0, length));
        Ok((self.log.read()?.head()?, self.descriptor.read()?.embedding.map(extent).transpose()?))
    }

    /// Does nothing if the store changed while it was counted, so a census is exact, and none outlives an erasure.
    fn keep(&self, census: &Census) -> Result<()> {
        let _lock = Lock::acquire(&disk::lock_path(&self.folder, NAME))?;
        if self.extent()? != (census.position, census.embeddings) {
            return Ok(());
        }
        let json = serde_json::to_vec(census).map_err(|cause| Error::caused_by(ErrorKind::Storage, cause))?;
        disk::replace(&self.path(), &[&crc32fast::hash(&json).to_le_bytes()[..], &json].concat())
    }

    fn kept(&self) -> Result<Option<Census>> {
        match disk::read_if_present(&self.path())?.as_deref().map(<[u8]>::split_first_chunk) {
            None => Ok(None),
            // One that another version wrote is as good as none.
            Some(Some((&sum, json))) if u32::from_le_bytes(sum) == crc32fast::hash(json) => {
                Ok(serde_json::from_slice(json).ok())
            }
            Some(_) => Err(Error::damaged("it fails its checksum")),
        }
    }

    fn path(&self) -> PathBuf {
        self.folder.join("checkpoints").join(NAME)
    }
}
