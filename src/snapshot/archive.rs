//! A store's own snapshots in one place, which may hold other stores' snapshots and other files too.

use std::path::Path;

use annals_schemas::table::{EpisodeRow, FactRow, Row};
use annals_schemas::{LogPosition, Manifest, Seq};

use super::location::{self, Location};
use super::survivors::Request;
use super::{manifest, rewrite};
use crate::disk;
use crate::error::{ErrorKind, Result};
use crate::home::Home;
use crate::log::{self, Log, StoreView};
use crate::store::traces::Erased;

/// Whoever changes an archive holds the store's lock of this name.
pub(super) const LOCK: &str = "snapshots";

/// How the name of every store's scheduled snapshots begins.
const SCHEDULED: &str = "annals-";

/// The store whose snapshots are meant.
pub(super) struct Owner<'a> {
    pub folder: &'a Path,
    pub log: &'a dyn Log,
    pub home: Home,
    /// Whether the store is a copy of one that is elsewhere.
    pub is_copy: bool,
    /// The id of the store that it was restored from, whose snapshots it takes over if it has taken its place.
    pub restored_from: Option<String>,
}

pub(super) struct Archive<'a> {
    pub location: Box<dyn Location>,
    /// Whether it is within the store's folder, and so was copied with the store if that is a copy.
    pub is_inside: bool,
    owner: Owner<'a>,
    store_id: String,
}

impl<'a> Archive<'a> {
    /// The archive at `target`, a URL or a path that starts at the store's folder.
    pub fn at(target: &Path, owner: Owner<'a>) -> Result<Self> {
        let [store, archive] = [owner.folder, &owner.folder.join(target)].map(|path| disk::resolve(path).ok());
        Ok(Self {
            location: location::named(target, owner.folder)?,
            is_inside: archive.zip(store).is_some_and(|(archive, store)| archive.starts_with(store)),
            store_id: LogPosition::from(owner.log.read()?.head()?).store,
            owner,
        })
    }

    /// The name for the scheduled snapshot of a position.
    pub fn name_for(&self, LogPosition { generation, seq, checksum, .. }: &LogPosition) -> Result<String> {
        let name = format!("{}{generation:04}-{:012}", self.prefix(), seq.0);
        // A store that was rolled back comes to the same numbers again.
        let is_taken = self.location.join(&name).open(location::MANIFEST)?.is_some();
        Ok(if is_taken { format!("{name}.{checksum:08x}") } else { name })
    }

    /// Those that the schedule took. One whose manifest makes no sense is left out.
    pub fn scheduled(&self) -> Result<Vec<(String, Manifest)>> {
        let mut found = Vec::new();
        for name in self.location.names()?.into_iter().filter(|name| name.starts_with(SCHEDULED)) {
            match self.manifest(&name) {
                Ok(manifest) => found.extend(manifest.filter(|it| self.owns(it)).map(|manifest| (name, manifest))),
                Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
                Err(error) => tracing::warn!("passing over a scheduled snapshot: {error}"),
            }
        }
        Ok(found)
    }

    /// Completes or removes what a killed process left. The caller holds the lock, so nothing here is in progress.
    pub fn tidy(&self, with_unscheduled: bool) -> Result<()> {
        for name in self.location.names()? {
            let (entry, draft_of) = (self.location.join(&name), location::drafted(&name));
            let finished = draft_of.unwrap_or(&name);
            let snapshot = rewrite::replaced(finished).unwrap_or(finished);
            let is_ours = self.is_named_by_us(snapshot);
            if snapshot == name {
                if is_ours && entry.open(location::MANIFEST)?.is_none() {
                    entry.remove()?;
                }
            } else if is_ours
                || (with_unscheduled && self.is_inside)
                || self.manifest(snapshot)?.is_some_and(|it| self.owns(&it))
            {
                if draft_of.is_some() { entry.remove() } else { rewrite::finish(&*self.location, snapshot) }?;
            }
        }
        Ok(())
    }

    /// Takes what was forgotten out of each scheduled snapshot, and out of the others too if asked. Without a `request`,
    /// one whose manifest says that this is done is not read. The caller holds the lock.
    pub fn erase(&self, with_unscheduled: bool, request: Option<Request>) -> Result<()> {
        self.tidy(with_unscheduled)?;
        let (mut outcome, mut of_copies) = (Ok(()), 0);
        for name in self.location.names()? {
            let is_hidden = rewrite::replaced(&name).or(location::drafted(&name)).is_some();
            if is_hidden || !(with_unscheduled || name.starts_with(SCHEDULED)) {
                continue;
            }
            let erased = self.manifest(&name).and_then(|manifest| match manifest {
                Some(manifest) if self.owns(&manifest) => self.erase_from(&name, &manifest, request),
                other => {
                    of_copies += usize::from(other.is_some_and(|it| self.is_of_this_history(&it)));
                    Ok(())
                }
            });
            // One snapshot's failure spares none of the others.
            outcome = outcome.and(match erased {
                Err(damage) if manifest::is_damage(&damage) => {
                    tracing::warn!(
                        "removing a snapshot that cannot be restored and may hold what was forgotten: {damage}"
                    );
                    self.location.join(&name).remove()
                }
                erased => erased,
            });
        }
        if of_copies > 0 && request.is_some() {
            let location = &self.location;
            tracing::warn!(
                "{location} has snapshots that another copy of this store took, which are left as they are: {of_copies}"
            );
        }
        outcome
    }

    fn erase_from(&self, name: &str, manifest: &Manifest, request: Option<Request>) -> Result<()> {
        log::across_erasures(|| {
            let view = self.owner.log.read()?;
            if request.is_none() && manifest.erased_through == view.last_erasure()?.map(Into::into) {
                return Ok(());
            }
            if manifest.is_pseudonymised {
                tracing::warn!("removing the pseudonymised snapshot {name}, which may hold what was forgotten");
                return self.location.join(name).remove();
            }
            rewrite::rewrite((&*self.location, name), manifest.clone(), &*view, request)?;
            match self.manifest(name)? {
                Some(left) if holds_only_a_forgotten_name(&left, &*view)? => self.location.join(name).remove(),
                _ => Ok(()),
            }
        })
    }

    fn owns(&self, manifest: &Manifest) -> bool {
        let is_from_here = match &manifest.home[..] {
            [] => manifest.position.store == self.store_id && self.owner.home.existed_at(manifest.taken),
            stamp => self.owner.home.made(stamp),
        };
        self.is_of_this_history(manifest) && (self.is_inside || is_from_here)
    }

    fn is_of_this_history(&self, manifest: &Manifest) -> bool {
        self.owner.restored_from.iter().chain([&self.store_id]).any(|id| *id == manifest.position.store)
    }

    /// What cannot be read is an error only if its name shows that it is this store's.
    fn manifest(&self, name: &str) -> Result<Option<Manifest>> {
        let manifest = manifest::read_if_present(&*self.location.join(name));
        if self.is_named_by_us(name) { manifest } else { Ok(manifest.ok().flatten()) }
    }

    /// Whether the name alone shows that this store's schedule made a snapshot.
    fn is_named_by_us(&self, name: &str) -> bool {
        name.starts_with(&self.prefix())
    }

    fn prefix(&self) -> String {
        format!("{SCHEDULED}{:.8}-", if self.owner.is_copy { self.owner.home.tag() } else { self.store_id.clone() })
    }
}

/// Whether a snapshot is of one user, and was emptied when they were forgotten whole.
fn holds_only_a_forgotten_name(manifest: &Manifest, log: &dyn StoreView) -> Result<bool> {
    let is_empty =
        [EpisodeRow::TABLE, FactRow::TABLE].iter().all(|&it| manifest.tables.get(it).is_some_and(|it| it.rows == 0));
    let Some(user) = manifest.user.as_ref().filter(|_| is_empty) else { return Ok(false) };
    let left = log.outline(user.into(), Seq::default()..=manifest.position.seq, 1)?;
    Ok(left.is_empty() && Erased::of(log)?.has_user(user)?)
}
