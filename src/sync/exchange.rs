//! One sync in progress: what its steps share.

use annals_schemas::FORMAT_VERSION;
use foldhash::HashSet;

use super::file::{self, Header, Slot};
use super::known::{Known, KnownFile, Marks};
use super::membership::{Landmark, Membership, last_notice};
use super::target::Target;
use super::{SyncKey, SyncParts, Synced};
use crate::digest::Digest;
use crate::erasure::{self, Notices};
use crate::error::Result;
use crate::log::Key;

pub(super) struct Exchange<'a> {
    pub parts: &'a SyncParts<'a>,
    pub target: &'a Target,
    pub key: SyncKey,
    pub membership: Membership,
    pub known: Known,
    /// The fingerprint of each line that has been read in this run, which the target therefore needs no more.
    pub seen: HashSet<Digest>,
    pub report: Synced,
}

impl Exchange<'_> {
    pub fn save(&mut self) -> Result<()> {
        self.membership.progress.log = Landmark::of(&*self.parts.store.log.read()?)?;
        self.membership.save(self.parts.store.folder)
    }

    /// Forgets how far it has come, so that everything is read, and whatever the target lacks is sent.
    pub fn start_over(&mut self) -> Result<()> {
        self.known.remove(|_, _| true)?;
        self.membership.progress = Default::default();
        self.save()
    }

    /// Has every notice acted on again, since something has come that one of them names.
    pub fn reopen_notices(&mut self) {
        (self.membership.progress.erased, self.membership.progress.purged) = Default::default();
    }

    /// Erases from the store what new notices name, and returns once its log holds nothing that is hidden.
    pub fn erase(&mut self) -> Result<()> {
        let SyncParts { store, writer, .. } = self.parts;
        let (done, last) = (self.membership.progress.erased, last_notice(&*store.log.read()?)?);
        if last > done {
            self.report.forgotten += Notices::of(store.log, |_, _| true)?.hide(done, store.log, writer)?;
            self.membership.progress.erased = last;
        }
        let has_tombstone = || store.log.read()?.seq_of(&Key::tombstone()).map(|it| it.is_some());
        match has_tombstone()?.then(|| erasure::scrub(store, None)) {
            Some(Err(error)) if has_tombstone()? => return Err(error),
            // A snapshot or an index that is out of reach is tried again by itself, and need not hold up the rest.
            Some(Err(error)) => tracing::warn!("{}", error.explain()),
            _ => {}
        }
        Ok(())
    }

    /// The header of one of the store's own files.
    pub fn header(&self, number: u64) -> Result<Header> {
        let Membership { machine, scope, .. } = &self.membership;
        Ok(Header {
            format: FORMAT_VERSION,
            slot: Slot { machine: machine.clone(), number },
            reach: scope.reach(),
            member: scope.member().map(str::to_owned),
            model: self.parts.models.recorded()?,
        })
    }

    /// Adds a file to the target, and gives its size.
    pub fn write(&mut self, header: Header, lines: &[u8], marks: Marks) -> Result<u64> {
        let (name, sealed) = file::seal(&header, lines, &self.key)?;
        let (name, bytes) = (name.to_string(), sealed.len() as u64);
        self.target.add(&name, sealed, &self.membership.machine)?;
        let file = KnownFile { stamp: None, slot: header.slot, member: header.member };
        self.known.add(vec![(name, file, Some(marks))]).map(|()| bytes)
    }

    /// Notes the stamps of the files that it has written, by which a later change to one is noticed.
    pub fn note_stamps(&mut self) -> Result<()> {
        if self.known.files.values().all(|file| file.stamp.is_some()) {
            return Ok(());
        }
        let stamped = self.target.list()?.into_iter().filter_map(|listed| {
            let file = self.known.files.get(&listed.name).filter(|file| file.stamp.is_none())?;
            Some((listed.name, KnownFile { stamp: Some(listed.stamp), ..file.clone() }, None))
        });
        let stamped = stamped.collect();
        self.known.add(stamped)
    }
}
