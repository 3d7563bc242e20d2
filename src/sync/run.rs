//! One sync, from start to end.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::exchange::Exchange;
use super::file::{FileName, Slot};
use super::known::Known;
use super::membership::{self, Membership};
use super::receive::Refused;
use super::target::Target;
use super::{SyncOptions, SyncParts, SyncProblem, Synced, joining};
use crate::digest::Digest;
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{Lock, lock_path};

/// After so many items, the indexes are brought up to date now, and not by the next search.
const MANY_ITEMS: u64 = 500;
/// A machine's missing files are named up to so many.
const MOST_GAPS: usize = 10;

pub(crate) fn sync(parts: &SyncParts, target: &Path, options: &SyncOptions) -> Result<Synced> {
    let (folder, target) = (parts.store.folder, &Target::named(target)?);
    let name = target.to_string();
    // A first sync that is refused leaves no store behind.
    let lock = || Lock::acquire(&lock_path(folder, &format!("sync-{}", Digest::of(&name))));
    let early_lock = Membership::of(folder, &name)?.map(|_| lock()).transpose()?;
    let outcome = parts.descriptor.check_account().and_then(|()| {
        let (membership, key) = joining::admit(parts, target, options)?;
        let _lock = early_lock.is_none().then(lock).transpose()?;
        let known = Known::open(membership::path(folder, &name, "redb"))?;
        let report = Synced { target: name.clone(), ..Synced::default() };
        Exchange { parts, target, key, membership, known, seen: Default::default(), report }.run(options)
    });
    if let Err(error) = &outcome
        && let Ok(Some(membership)) = Membership::of(folder, &name)
        && let Err(unsaved) = (Membership { last_error: Some(error.explain()), ..membership }).save(folder)
    {
        tracing::debug!("a sync's failure was not recorded: {unsaved}");
    }
    outcome
}

/// Makes the store forget a target, whose files stay as they are.
pub(crate) fn leave(folder: &Path, target: &Path) -> Result<()> {
    let is_listed = |it: &Membership| Path::new(&it.target) == target;
    let name = match Membership::all(folder)?.into_iter().find(is_listed) {
        Some(membership) => membership.target,
        None => Target::named(target)?.to_string(),
    };
    if !membership::path(folder, &name, "json").exists() {
        return Err(Error::new(ErrorKind::NotFound, format!("this store does not sync with {name}"))
            .with_hint("`annals status` lists its targets"));
    }
    let _lock = Lock::acquire(&lock_path(folder, &format!("sync-{}", Digest::of(&name))))?;
    ["redb", "json"].iter().try_for_each(|extension| disk::remove(&membership::path(folder, &name, extension)))
}

impl Exchange<'_> {
    fn run(mut self, options: &SyncOptions) -> Result<Synced> {
        let is_level = match &self.membership.progress.log {
            Some(landmark) => landmark.is_in(&*self.parts.store.log.read()?)?,
            None => false,
        };
        let reads_all = !is_level || options.rechecks;
        if reads_all {
            self.start_over()?;
        }
        self.target.tidy(&self.membership.machine)?;
        let mut refused = self.receive()?;
        let mut losses = self.losses(&refused);
        if !losses.is_empty() && !reads_all {
            self.start_over()?;
            refused = self.receive()?;
            losses = self.losses(&refused);
        }
        self.send()?;
        self.mend(losses, &mut refused)?;
        if self.membership.last_number == 0 {
            // It tells the next machine the key, and what the target is for.
            self.add_file(1, &[], Default::default())?;
        }
        self.purge()?;
        self.note_stamps()?;
        if self.report.received >= MANY_ITEMS {
            self.parts.store.indexes.commit()?;
        }

        self.report_problems(refused);
        self.report.members = self.known.files.values().filter_map(|file| file.member.clone()).collect();
        self.membership.last_error = self.report.problems.first().map(SyncProblem::to_string);
        self.membership.last_synced = Some(self.parts.store.clock.now());
        self.save().map(|()| self.report)
    }

    /// The numbers of this machine's files that are missing or damaged. It also learns of any that a backup did not know.
    fn losses(&mut self, refused: &Refused) -> BTreeSet<u64> {
        let membership = &mut self.membership;
        let own = |slot: &Slot| (slot.machine == membership.machine).then_some(slot.number);
        let sound = BTreeSet::from_iter(self.known.files.values().filter_map(|file| own(&file.slot)));
        let damaged = refused.iter().filter(|(_, error)| error.kind() == ErrorKind::Damaged);
        let damaged = BTreeSet::from_iter(damaged.filter_map(|(name, _)| own(&FileName::within(name)?.slot)));
        membership.last_number = sound.iter().chain(&damaged).copied().fold(membership.last_number, u64::max);
        (1..=membership.last_number).filter(|number| !sound.contains(number) || damaged.contains(number)).collect()
    }

    /// Closes the gaps of the `losses`, whose contents have by now been sent again.
    fn mend(&mut self, losses: BTreeSet<u64>, refused: &mut Refused) -> Result<()> {
        for number in losses {
            let slot = Slot { machine: self.membership.machine.clone(), number };
            self.add_file(number, &[], Default::default())?;
            let is_in_slot = |(name, _): &mut (String, Error)| FileName::within(name).is_some_and(|it| it.slot == slot);
            let damaged = Vec::from_iter(refused.extract_if(.., is_in_slot));
            damaged.iter().try_for_each(|(name, _)| self.target.remove(name))?;
            let fault = if damaged.is_empty() { "missing" } else { "half copied or damaged" };
            let cause = format!("this machine's file was {fault}, and what it held has been sent again");
            self.report.notes.push(SyncProblem::new(slot.prefix(&self.membership.key_tag), cause));
        }
        Ok(())
    }

    fn report_problems(&mut self, refused: Refused) {
        let mut numbers = BTreeMap::<_, BTreeSet<_>>::new();
        let names = refused.iter().filter_map(|(name, _)| FileName::within(name));
        let unread = names.filter(|name| name.key_tag == self.membership.key_tag).map(|name| name.slot);
        for Slot { machine, number } in self.known.files.values().map(|file| file.slot.clone()).chain(unread) {
            numbers.entry(machine).or_default().insert(number);
        }
        let next = "the next sync tries it again, and one on the machine that wrote it mends it";
        for (machine, there) in numbers {
            let last = there.last().copied().unwrap_or_default();
            for number in (1..last).filter(|number| !there.contains(number)).take(MOST_GAPS) {
                let file = Slot { machine: machine.clone(), number }.prefix(&self.membership.key_tag);
                self.report
                    .problems
                    .push(SyncProblem::new(file, format!("it is missing, or has not arrived yet; {next}")));
            }
        }
        for (name, error) in refused {
            let error = if error.kind() == ErrorKind::Damaged { error.with_hint(next) } else { error };
            self.report.problems.push(SyncProblem::new(name, error.explain()));
        }
    }
}
