//! How much each user has, and how much of it waits for a worker, without loading their projections.
//!
//! A large store keeps its last census in a file, and the next counts only the users whose events or vectors have changed.
//! Even those are worked out from the events since, unless they are many or of a kind whose effect only a projection knows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use annals_schemas::{Change, Role, Seq};
use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

use super::descriptor::ModelRecord;
use super::descriptor_file::DescriptorFile;
use super::embeddings::{Embeddings, UserEmbeddings};
use super::indexes::FEW_USERS;
use crate::digest::Digest;
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Log, Owner, Position, StoreView, View};
use crate::projection::folders::CHECKPOINTS;
use crate::projection::journal::split;
use crate::projection::keyword::foreign::is_foreign;
use crate::projection::vector::Content;

/// Below this many events, among few users, counting takes a few milliseconds and no census is kept.
const KEPT_FROM: Seq = Seq(50_000);
/// What the file begins with, after its checksum. One that another version wrote is as good as none.
const VERSION: u32 = 2;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Census {
    /// Every user has been counted up to here, at least.
    position: Position,
    /// The digest of the embedding model.
    model: Digest,
    users: BTreeMap<Owner, Count>,
}

/// One user's.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Count {
    position: Position,
    /// The length of their file of vectors.
    embedded_bytes: u64,
    pub episodes: usize,
    /// Those that are not in English.
    pub foreign: usize,
    /// Until they are counted again, it includes any new episode that repeats an old one's text and so shares its vector.
    pub pending_embeddings: usize,
    /// For each role, the live episodes, those that have not been read for facts, and those that an earlier local
    /// extractor read.
    by_role: [[usize; 3]; Role::ALL.len()],
}

impl Count {
    pub fn of_roles(&self, roles: &[Role]) -> usize {
        roles.iter().map(|&role| self.by_role[role as usize][0]).sum()
    }

    /// The backlog of a consolidator that reads these roles, and perhaps reads again what its forerunner read.
    pub fn unread(&self, roles: &[Role], rereads: bool) -> usize {
        let of = |[_, unread, superseded]: [usize; 3]| unread + usize::from(rereads) * superseded;
        roles.iter().map(|&role| of(self.by_role[role as usize])).sum()
    }
}

impl Census {
    pub fn sum(&self, figure: impl Fn(&Count) -> usize) -> usize {
        self.users.values().map(figure).sum()
    }

    /// The users for whom a figure is not 0, each with it.
    pub fn each(&self, figure: impl Fn(&Count) -> usize) -> Vec<(Owner, usize)> {
        self.users.iter().map(|(&owner, count)| (owner, figure(count))).filter(|&(_, figure)| figure > 0).collect()
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = [bytemuck::bytes_of(&VERSION), bytemuck::bytes_of(&self.position)].concat();
        bytes.extend(bytemuck::bytes_of(&self.model));
        for (owner, count) in &self.users {
            bytes.extend(bytemuck::bytes_of(&owner.0).iter().chain(bytemuck::bytes_of(count)));
        }
        [&crc32fast::hash(&bytes).to_le_bytes()[..], &bytes].concat()
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let (checksum, bytes) = split::<[u8; 4]>(bytes)?;
        if u32::from_le_bytes(checksum) != crc32fast::hash(bytes) {
            return Err(Error::damaged("it fails its checksum"));
        }
        let (VERSION, bytes) = split(bytes)? else { return Ok(Self::default()) };
        let (position, bytes) = split(bytes)?;
        let (model, bytes) = split(bytes)?;
        let user = |bytes| split(bytes).and_then(|(owner, count)| Ok((Owner(owner), split(count)?.0)));
        let users = bytes.chunks(size_of::<Owner>() + size_of::<Count>()).map(user).collect::<Result<_>>()?;
        Ok(Self { position, model, users })
    }

    /// The users who may have changed since it was taken: all, if the log has gone another way.
    fn changed_in(&self, view: &dyn StoreView) -> Result<BTreeSet<Owner>> {
        if !view.has_passed(&self.position)? {
            return Ok(view.owners()?.into_iter().chain(self.users.keys().copied()).collect());
        }
        let rewritten = view.rewritten_after(self.position.lineage.generation)?.into_iter().map(|(owner, _)| owner);
        Ok(view.owners_after(self.position.seq())?.into_iter().chain(rewritten).collect())
    }
}

pub(crate) struct CensusTaker {
    pub(super) folder: PathBuf,
    pub(super) log: Arc<dyn Log>,
    pub(super) descriptor: Arc<DescriptorFile>,
    pub(super) embeddings: Arc<Embeddings>,
}

impl CensusTaker {
    pub fn take(&self) -> Result<Census> {
        self.take_anew(|_| false)
    }

    /// The same, with some users counted from their projections, whatever was known of them.
    pub fn take_anew(&self, is_doubted: impl Fn(&Count) -> bool) -> Result<Census> {
        let model = self.descriptor.read()?.embedding;
        let kept = match self.kept() {
            Err(error) if error.kind() == ErrorKind::Damaged => None,
            kept => Some(kept?),
        };
        let digest = model.as_ref().map(ModelRecord::digest).unwrap_or_default();
        let mut census = kept.clone().filter(|kept| kept.model == digest).unwrap_or_default();
        let view = self.log.read()?;
        let (position, mut changed) = (view.head()?, census.changed_in(&*view)?);
        drop(view);
        changed.extend(census.users.extract_if(.., |_, count| is_doubted(count)).map(|(owner, _)| owner));
        for (&owner, count) in &census.users {
            let is_embedded_elsewhere = count.pending_embeddings > 0 && self.log.shared().is_some();
            if is_embedded_elsewhere || count.embedded_bytes != self.embedded_bytes(model.as_ref(), owner)? {
                changed.insert(owner);
            }
        }
        for owner in changed {
            let own = self.embeddings.in_passing(owner);
            let count = match census.users.remove(&owner).map(|count| self.updated(count, &own, model.as_ref())) {
                Some(Ok(Some(count))) => count,
                Some(Err(error)) if error.kind() != ErrorKind::Damaged => return Err(error),
                _ => self.count(&own, model.as_ref())?,
            };
            census.users.extend((count.position.seq().0 > 0).then_some((owner, count)));
        }
        (census.position, census.model) = (position, digest);
        let is_worth_keeping = position.seq() >= KEPT_FROM || census.users.len() > FEW_USERS;
        if is_worth_keeping
            && kept.as_ref() != Some(&census)
            && let Err(error) = disk::replace(&self.path(), &census.encode())
        {
            tracing::debug!("the census was not kept: {error}");
        }
        Ok(census)
    }

    pub fn verify(&self) -> Result<()> {
        self.kept().map(drop)
    }

    /// A count that the user's events overtook has no true position, so that it is not built upon.
    fn count(&self, own: &UserEmbeddings, model: Option<&ModelRecord>) -> Result<Count> {
        let (log, mut count) = (&own.indexes.log, Count::default());
        (count.position, count.embedded_bytes) = (log.read()?.head()?, self.embedded_bytes(model, log.owner)?);
        let catalog = own.indexes.catalog()?;
        (count.episodes, count.foreign) = (catalog.episodes, catalog.foreign);
        for row in catalog.live_rows() {
            let marks = [true, row.extracted == Seq::default(), row.is_read_by_superseded];
            count.by_role[row.role as usize].iter_mut().zip(marks).for_each(|(sum, it)| *sum += usize::from(it));
        }
        drop(catalog);
        count.pending_embeddings = own.unembedded()?;
        if log.read()?.last()? != count.position.seq() {
            count.position = count.position.in_lineage(Default::default());
        }
        Ok(count)
    }

    /// `count` as of now, if that follows from the events since.
    fn updated(&self, mut count: Count, own: &UserEmbeddings, model: Option<&ModelRecord>) -> Result<Option<Count>> {
        let view = own.indexes.log.read()?;
        let length = self.embedded_bytes(model, view.owner)?;
        let may_be_embedded = length != count.embedded_bytes || self.log.shared().is_some();
        if count.pending_embeddings > 0 && may_be_embedded || !view.holds(&count.position)? {
            return Ok(None);
        }
        let tail = view.batch_after(count.position.seq())?;
        let (mut contents, mut unread) = (Vec::new(), HashMap::default());
        for record in &tail.records {
            match &record.event.change {
                Change::Episode(revision) if revision.replaces.is_none() => {
                    count.foreign += usize::from(is_foreign(&revision.episode.text));
                    count.by_role[revision.episode.role as usize][0] += 1;
                    contents.push(Content::digest(revision));
                    unread.insert(record.seq, revision.episode.role);
                }
                Change::Extraction(it) if it.source > count.position.seq() => drop(unread.remove(&it.source)),
                Change::Statement(_) | Change::Alias(_) | Change::Pin(_) | Change::Project(_) => {}
                _ => return Ok(None),
            }
        }
        count.position = if tail.records.is_empty() { count.position } else { tail.end };
        count.episodes += contents.len();
        unread.into_values().for_each(|role| count.by_role[role as usize][1] += 1);
        count.pending_embeddings += match (model, self.log.shared()) {
            (None, _) => contents.len(),
            (Some(model), Some(shared)) => shared.missing_embeddings(model.digest(), view.owner, &contents)?,
            (Some(model), None) => {
                let embedded = own.file(model).contents_after(count.embedded_bytes)?;
                contents.iter().filter(|content| !embedded.contains(content)).count()
            }
        };
        Ok((count.position.seq() == view.last()?).then_some(Count { embedded_bytes: length, ..count }))
    }

    fn embedded_bytes(&self, model: Option<&ModelRecord>, owner: Owner) -> Result<u64> {
        model.map_or(Ok(0), |model| model.file(&self.folder, owner).length())
    }

    fn kept(&self) -> Result<Census> {
        disk::read_if_present(&self.path())?.map_or_else(|| Ok(Census::default()), |bytes| Census::decode(&bytes))
    }

    fn path(&self) -> PathBuf {
        self.folder.join(CHECKPOINTS).join("census")
    }
}
