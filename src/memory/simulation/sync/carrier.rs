//! What carries a sync target between machines: late, in any order, in part, and now and then twice.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use fastrand::Rng;

use crate::disk;

pub(super) struct Carrier {
    /// Each machine's copy of the target, with the names that were last seen in it.
    folders: Vec<(PathBuf, BTreeSet<String>)>,
    /// Every file that was ever written, in the order found, and the names of those that were deleted anywhere.
    files: Vec<(String, Vec<u8>)>,
    deleted: BTreeSet<String>,
}

impl Carrier {
    pub fn between(folders: impl Iterator<Item = PathBuf>) -> Self {
        Self { folders: folders.map(|it| (it, BTreeSet::new())).collect(), files: Vec::new(), deleted: BTreeSet::new() }
    }

    /// Brings one machine's folder up to date: wholly, or as far as chance has it.
    pub fn deliver(&mut self, to: usize, mut chance: Option<&mut Rng>) {
        self.look();
        let (folder, names) = &mut self.folders[to];
        let mut copies = Vec::new();
        for (name, bytes) in &self.files {
            let (path, roll) = (folder.join(name), chance.as_mut().map_or(9, |random| random.usize(..10)));
            let is_whole = fs::metadata(&path).is_ok_and(|file| file.len() == bytes.len() as u64);
            match roll {
                0..3 => continue,
                _ if self.deleted.contains(name) => {
                    names.remove(name);
                    disk::remove(&path).unwrap();
                    continue;
                }
                _ if is_whole => continue,
                3 => fs::write(path, &bytes[..bytes.len() / 2]).unwrap(),
                _ => fs::write(path, bytes).unwrap(),
            }
            names.insert(name.clone());
            if roll == 4 {
                copies.push((
                    name.replace(".age", &format!(" (conflicted copy {}).age", self.files.len())),
                    bytes.clone(),
                ));
            }
        }
        self.files.extend(copies);
    }

    /// The files that are left, of all machines' folders.
    pub fn contents(&mut self) -> BTreeMap<&str, &[u8]> {
        self.look();
        self.files.iter().filter(|(name, _)| !self.deleted.contains(name)).map(|(name, it)| (&**name, &**it)).collect()
    }

    /// Notes what the machines have written and deleted.
    fn look(&mut self) {
        for (folder, names) in &mut self.folders {
            let now = BTreeSet::from_iter(disk::names(folder).unwrap().into_iter().filter(|it| !it.starts_with('.')));
            self.deleted.extend(names.difference(&now).cloned());
            self.files.extend(now.difference(names).map(|name| (name.clone(), fs::read(folder.join(name)).unwrap())));
            *names = now;
        }
    }
}
