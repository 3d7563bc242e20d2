//! Reading and changing a store's [`Descriptor`] wherever it is kept, and holding the settings to it.

use std::path::PathBuf;
use std::sync::Arc;

use annals_schemas::FORMAT_VERSION;

use super::descriptor::{Descriptor, FILE, VECTORS, is_store, mismatch};
use crate::backend::{Backends, LOG_FILE, Placement};
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::log::{Log, Verdict, Writers};
use crate::settings::Settings;

/// Files that a store would replace or delete, if they were in its folder before it.
const RESERVED_NAMES: [&str; 3] = ["backends.json", "consolidation.json", "incoming.redb"];

pub(crate) struct DescriptorFile {
    pub(super) folder: PathBuf,
    pub(super) log: Arc<dyn Log>,
    /// Where that log is.
    pub placement: Placement,
    pub backends: Backends,
    pub(super) settings: Arc<Settings>,
}

impl DescriptorFile {
    /// What the store records or, if it is new, what it would.
    pub fn read(&self) -> Result<Descriptor> {
        self.recorded()?.map_or_else(|| self.of_new_store(), Ok)
    }

    pub fn home(&self) -> Result<Home> {
        let home = Home::of(&self.folder, self.placement.target.as_deref())?;
        let Some(Descriptor { home: stamp, home_path: Some(former), .. }) = Descriptor::read(&self.folder)? else {
            return Ok(home);
        };
        let has_moved = home.made(&stamp) && disk::resolve(former.as_ref()).is_ok_and(|former| former != home.path);
        let successor = has_moved.then(|| Descriptor::read(former.as_ref()).ok()).flatten().flatten();
        Ok(if successor.is_some_and(|it| it.home == stamp) { home.set_aside() } else { home })
    }

    /// Fails unless this process may replace the store's files: any that it made would be closed to another owner.
    pub fn check_account(&self) -> Result<()> {
        if disk::belongs_to_another(&self.folder.join(FILE))? {
            let message =
                format!("the store {} belongs to another account, which this would lock out", self.folder.display());
            return Err(
                Error::new(ErrorKind::Invalid, message).with_hint("run it as the store's owner, as with `sudo -u`")
            );
        }
        Ok(())
    }

    /// Makes the descriptor say the current format, as it must before any event is written.
    pub fn prepare_to_write(&self) -> Result<()> {
        match self.recorded()? {
            Some(Descriptor { format: FORMAT_VERSION, .. }) => Ok(()),
            _ => self.check_vectors(&self.update(|it| it.format = FORMAT_VERSION)?.vectors),
        }
    }

    /// Marks a store of an older format as current, if this process may. Even a read leaves indexes, which an older
    /// version would not clear when it forgets.
    pub(super) fn shut_out_older_versions(&self) -> Result<()> {
        if self.recorded()?.is_some_and(|it| it.format < FORMAT_VERSION) && !self.log.is_empty()? {
            self.check_account()?;
            self.prepare_to_write()?;
        }
        Ok(())
    }

    /// Gives the descriptor as `change` leaves it.
    pub fn update(&self, mut change: impl FnMut(&mut Descriptor)) -> Result<Descriptor> {
        self.create()?;
        let home = self.home()?;
        let mut updated = Descriptor::of_log(self.placement.clone());
        let mut revise = |recorded: Option<Descriptor>| -> Result<Descriptor> {
            updated = recorded.map_or_else(|| self.of_new_store(), Ok)?;
            if !updated.is_copied_to(&home) {
                (updated.home, updated.home_path) = (home.stamp(), home.path.to_str().map(str::to_owned));
            }
            change(&mut updated);
            Ok(updated.clone())
        };
        match self.log.shared() {
            Some(shared) => shared.revise_record(&mut |json| revise(Descriptor::parse_shared(json)?)?.to_json())?,
            None => Descriptor::revise(&self.folder, revise)?,
        }
        Ok(updated)
    }

    pub fn recorded(&self) -> Result<Option<Descriptor>> {
        self.log.shared().map_or_else(|| Descriptor::read(&self.folder), Descriptor::read_shared)
    }

    /// Makes the folder and its log, if need be. They come first, so that a descriptor without a log tells of a loss.
    fn create(&self) -> Result<()> {
        if self.log.shared().is_some() {
            return disk::create_folder(&self.folder);
        }
        if self.folder.join(LOG_FILE).exists() {
            return Ok(());
        }
        self.log.read()?;
        // Checked in this order, since another process may be creating the store too.
        match RESERVED_NAMES.iter().map(|name| self.folder.join(name)).find(|path| path.exists()) {
            Some(taken) if !is_store(&self.folder) => {
                let message = format!("cannot create a store here, as it would overwrite {}", taken.display());
                Err(Error::new(ErrorKind::Invalid, message).with_hint("name a folder of its own with --store"))
            }
            _ => self.log.write(Writers::All, &mut |_| Ok(Verdict::Discard)),
        }
    }

    fn of_new_store(&self) -> Result<Descriptor> {
        let vectors = self.settings.vectors.as_deref().map(|name| self.backends.index(name, "")).transpose()?;
        Ok(Descriptor { vectors: vectors.unwrap_or_default().0, ..Descriptor::of_log(self.placement.clone()) })
    }

    /// Checks the settings against the backends that the store records.
    pub(super) fn check_backends(&self) -> Result<()> {
        if self.log.shared().is_some() {
            self.log.read()?;
        }
        match self.recorded()? {
            _ if self.settings.is_migrating => Ok(()),
            Some(recorded) => self.check_vectors(&recorded.vectors),
            None if self.placement.is_embedded() && !self.log.is_empty().unwrap_or(false) => {
                self.check_vectors(&Placement::default())
            }
            None => self.read().map(drop),
        }
    }

    /// An index whose address is not given is no mismatch: it is out of reach, which stops no write.
    pub(super) fn check_vectors(&self, recorded: &Placement) -> Result<()> {
        match (&self.settings.vectors, self.backends.index(&recorded.backend, "")) {
            (Some(name), _) if *name != recorded.backend => Err(mismatch(VECTORS, recorded, name)),
            (_, Ok((reached, _))) if reached != *recorded => Err(mismatch(VECTORS, recorded, &reached)),
            _ => Ok(()),
        }
    }
}
