//! Which files the log has passages of, and which of those have moved or left their project.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use annals_schemas::{Change, Role, Seq, UserId};

use super::folders::Folders;
use super::kind::text_at;
use crate::error::Result;
use crate::import::ImportTarget;
use crate::import::input::is_gone;
use crate::import::sink::Sink;
use crate::import::walk::Listing;
use crate::log;
use crate::store::traces::{PassageKey, project_of, whereabouts};

/// How the made-up path of a document in an export begins.
pub(super) const UPLOADS: &str = "claude-ai:";

/// One user's files that have live passages, as an import finds them and goes through them.
pub(in crate::import) struct KnownFiles {
    files: BTreeMap<PathBuf, File>,
    /// The keys of withdrawn passages, by the file that they were last in.
    withdrawn: BTreeMap<PathBuf, Vec<String>>,
    notes: Folders,
    /// The files that this import has come to.
    seen: HashSet<PathBuf>,
    /// The folders that it was given, and all that it went through in them.
    roots: Vec<PathBuf>,
    folders: HashSet<PathBuf>,
    /// The folders that it read text files with.
    projects: BTreeSet<PathBuf>,
    /// What the project that is being read has been.
    past: Past,
    /// Its files that are deleted, or renamed, with their passages.
    missing: Vec<(PathBuf, Vec<String>)>,
}

/// The folders that a project has been in, and what traces call it; the present ones first.
#[derive(Default)]
pub(super) struct Past {
    pub roots: Vec<PathBuf>,
    pub projects: Vec<String>,
}

#[derive(Default)]
struct File {
    /// The folder that it was imported with.
    root: PathBuf,
    keys: Vec<String>,
    seqs: Vec<Seq>,
    /// Whether its passages have yet to be told of its new place.
    has_moved: bool,
    /// Whether another machine imported it, so that its not being here says nothing.
    is_remote: bool,
}

impl KnownFiles {
    /// Those in `place`, which are listed now if they have not been.
    pub fn once<'a>(place: &'a mut Option<Self>, sink: &Sink) -> Result<&'a mut Self> {
        let known_files = place.take().map_or_else(|| Self::take(sink.target, &sink.options.user), Ok)?;
        Ok(place.insert(known_files))
    }

    fn take(target: &ImportTarget, user: &UserId) -> Result<Self> {
        let (mut documents, mut withdrawals) = (Vec::new(), Vec::new());
        for row in target.indexes.of(user).catalog()?.rows.iter().filter(|row| row.role == Role::Document) {
            if row.is_live { documents.push(row.seq) } else { withdrawals.push(row.seq) }
        }
        let (log, mut files) = (target.log.read()?, BTreeMap::<_, File>::new());
        for read in log::revisions(&*log, &documents) {
            let (seq, revision) = read?;
            if let Some((path, root)) = whereabouts(&revision).filter(|_| revision.episode.user == *user)
                && !path.to_string_lossy().starts_with(UPLOADS)
            {
                let file = files.entry(path.to_owned()).or_default();
                root.clone_into(&mut file.root);
                file.is_remote = revision.descent.is_remote && (file.is_remote || file.keys.is_empty());
                file.keys.push(revision.episode.key);
                file.seqs.push(seq);
            }
        }
        let mut withdrawn = BTreeMap::<_, Vec<_>>::new();
        log.expect_events(&mut withdrawals.iter().copied())?;
        for seq in withdrawals {
            if let Some(Change::Withdrawal(gone)) = log.get(seq)?.map(|record| record.event.change)
                && let Some((path, _)) = log.revision(gone.replaces)?.as_ref().and_then(whereabouts)
            {
                withdrawn.entry(path.to_owned()).or_default().push(gone.key);
            }
        }
        let (seen, roots, folders, projects, past, missing) = Default::default();
        Ok(Self { files, withdrawn, notes: Folders::of(target.folder), seen, roots, folders, projects, past, missing })
    }

    /// Begins on the project at `root`, and takes over the files of one that has moved there.
    pub fn walk(&mut self, root: &Path, listing: &Listing, sink: &Sink) -> Result<()> {
        self.roots.push(root.to_owned());
        self.folders.extend(listing.folders.iter().cloned());
        self.seen.extend(listing.files.iter().map(|source| source.path.clone()));

        let mut projects = BTreeMap::<_, Vec<_>>::new();
        let own = self.files.iter().filter(|(_, file)| !file.is_remote);
        own.for_each(|(path, file)| projects.entry(file.root.clone()).or_default().push(path.clone()));
        for (old_root, paths) in projects.into_iter().filter(|(old_root, _)| is_gone(old_root)) {
            let moves = paths.iter().filter_map(|old| Some((old, root.join(old.strip_prefix(&old_root).ok()?))));
            let (mut has_any, mut has_all) = (false, self.under(root).next().is_none());
            for (old, new) in moves.clone() {
                let Some(text) = self.seen.contains(&new).then(|| text_at(&new)).flatten() else {
                    has_all = false;
                    continue;
                };
                for is_here in self.texts(old, sink)?.iter().map(|passage| text.contains(passage)) {
                    (has_any, has_all) = (has_any || is_here, has_all && is_here);
                }
            }
            // Either it is the very folder, or it is new and has all of the old one's text, so that none can be lost.
            if has_all || has_any && self.notes.was_at(root, &old_root)? {
                moves.for_each(|(old, new)| self.relocate(old, new, root));
            }
        }
        let missing = self.unseen(root).map(|(path, _)| path).filter(|path| is_gone(path));
        self.missing = missing.map(|path| Ok((path.clone(), self.texts(path, sink)?))).collect::<Result<_>>()?;
        self.past = Past::default();
        Ok(())
    }

    /// Whether the log has just so many passages of a file, and knows where it is.
    pub fn has(&self, path: &Path, passages: u64) -> bool {
        self.files.get(path).map_or(passages == 0, |file| !file.has_moved && file.keys.len() as u64 == passages)
    }

    /// The keys of the passages of a file that now holds `text`, withdrawn ones too. A new file that holds all of a
    /// missing one is that file, renamed.
    pub(super) fn keys(&mut self, path: &Path, root: &Path, text: &str) -> Vec<String> {
        self.seen.insert(path.to_owned());
        self.projects.insert(root.to_owned());
        let is_here = |(_, passages): &(_, Vec<String>)| passages.iter().all(|passage| text.contains(passage));
        if !self.files.contains_key(path)
            && let Some(index) = self.missing.iter().position(is_here)
        {
            let (old, _) = self.missing.remove(index);
            self.relocate(&old, path.to_owned(), root);
        }
        let live = self.files.get(path).map(|file| &file.keys);
        live.into_iter().chain(self.withdrawn.get(path)).flatten().cloned().collect()
    }

    /// What the project at `root` has been, as the keys of its passages and the notes on its folder tell.
    pub(super) fn past(&mut self, root: &Path) -> Result<&Past> {
        if self.past.roots.first().is_none_or(|first| first != root) {
            let former = self.under(root).flat_map(|(path, file)| {
                let relative = path.strip_prefix(root).unwrap_or(path);
                let first_paths = file.keys.iter().filter_map(|key| Some(Path::new(PassageKey::parse(key)?.file)));
                let unrenamed = first_paths.filter(move |first| first.ends_with(relative));
                unrenamed.filter_map(move |first| first.ancestors().nth(relative.iter().count()))
            });
            let former: BTreeSet<_> = former.filter(|&place| place != root).collect();
            let roots: Vec<_> = [root].into_iter().chain(former).map(Path::to_owned).collect();
            let mut projects: Vec<_> = roots.iter().map(|root| project_of(root)).collect();
            let noted: Vec<_> = self.notes.projects(root)?.into_iter().filter(|it| !projects.contains(it)).collect();
            projects.extend(noted);
            self.past = Past { roots, projects };
        }
        Ok(&self.past)
    }

    /// Notes the folders that have passages, so that they are known when they move.
    pub fn note_projects(&self) -> Result<()> {
        let known = self.roots.iter().filter(|root| self.under(root).next().is_some());
        known.chain(&self.projects).try_for_each(|root| self.notes.note(root))
    }

    /// Withdraws the passages of a file that is no longer text.
    pub fn withdraw(&mut self, path: &Path, sink: &mut Sink) -> Result<()> {
        self.files.remove(path).into_iter().flat_map(|file| file.keys).try_for_each(|key| sink.withdraw(key))
    }

    /// Withdraws the passages of the files that have left the walked folders, or are now ignored there.
    pub fn withdraw_the_rest(&mut self, sink: &mut Sink) -> Result<()> {
        let unseen = self.roots.iter().flat_map(|root| self.unseen(root));
        let left = unseen.filter(|(path, file)| is_gone(path) || self.is_left_out(path, file));
        let left: Vec<_> = left.map(|(path, _)| path.clone()).collect();
        left.iter().try_for_each(|path| self.withdraw(path, sink))
    }

    /// Whether a file that the walk did not give was refused by it. A file that merely cannot be reached was not, nor
    /// one that never came by such a walk: a hidden one, or one of an ignored folder that was imported by itself.
    fn is_left_out(&self, path: &Path, file: &File) -> bool {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let was_walked =
            self.folders.contains(&file.root) || self.roots.iter().any(|root| root.starts_with(&file.root));
        let nearest = path.ancestors().find(|folder| self.folders.contains(*folder));
        !is_hidden && was_walked && nearest.is_some_and(|folder| fs::read_dir(folder).is_ok())
    }

    /// This machine's files under `root` that the import has not come to.
    fn unseen<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a File)> {
        self.under(root).filter(|(path, file)| !file.is_remote && !self.seen.contains(*path))
    }

    fn under<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a File)> {
        self.files.range(root.to_owned()..).take_while(move |(path, _)| path.starts_with(root))
    }

    fn texts(&self, path: &Path, sink: &Sink) -> Result<Vec<String>> {
        let seqs = self.files.get(path).into_iter().flat_map(|file| file.seqs.iter().copied());
        Ok(sink
            .target
            .indexes
            .episodes(&sink.options.user, seqs)?
            .into_iter()
            .map(|(_, episode)| episode.text)
            .collect())
    }

    fn relocate(&mut self, old: &Path, new: PathBuf, root: &Path) {
        let File { keys, seqs, .. } = self.files.remove(old).unwrap_or_default();
        let file = self.files.entry(new).or_default();
        file.keys.extend(keys);
        file.seqs.extend(seqs);
        (file.root, file.has_moved) = (root.to_owned(), true);
    }
}
