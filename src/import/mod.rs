//! Import: from files and folders to episodes in the log.
//!
//! A file's content picks its reader ([`file`]). Readers stream, and hand what they find to the [`Sink`], which commits
//! it in batches. Every episode gets a key that the same content would get again, and that alone makes an import
//! idempotent; the [`ledger`] only saves the reading. Bad input costs its own record or file and is reported, so
//! nothing but a failure of the store ends an import.

mod archive;
mod claude_files;
mod departures;
mod document;
mod file;
mod fingerprint;
mod format;
mod found;
mod input;
mod json;
mod ledger;
mod options;
mod palace;
mod privacy;
pub(crate) mod project;
mod recalled;
mod records;
mod report;
mod rosters;
mod sink;
mod target;
mod walk;

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use annals_schemas::limits::check_name;

use crate::disk;
use crate::error::Result;
use document::KnownFiles;
pub use format::{Format, own_words};
use input::{InputFile, Refusal};
pub(crate) use ledger::clear_ledger;
pub use options::{ImportOptions, ImportSource};
use report::Tally;
pub use report::{ImportProblem, ImportReport, Skip, SkippedFile};
use sink::Sink;
pub(crate) use target::ImportTarget;

pub(crate) fn import(
    target: &ImportTarget,
    sources: Vec<ImportSource>,
    options: &ImportOptions,
) -> Result<ImportReport> {
    for (field, name) in [("wing", &options.wing), ("room", &options.room)] {
        name.as_deref().map_or(Ok(()), |name| check_name(field, name))?;
    }
    let mut importer = Importer { sink: Sink::new(target, options), known_files: None };
    for source in sources {
        match source {
            ImportSource::Path(path) => importer.path(&path)?,
            ImportSource::Stream(stream) => importer.stream(stream, Path::new("-"))?,
        }
    }
    let Importer { mut sink, mut known_files } = importer;
    known_files.as_mut().map_or(Ok(()), |known_files| known_files.withdraw_the_rest(&mut sink))?;
    sink.commit()?;
    known_files.filter(|_| !options.is_dry_run).map_or(Ok(()), |known_files| known_files.note_projects())?;
    Ok(sink.report)
}

enum Located {
    /// A file or a folder, by its canonical path.
    OnDisk(PathBuf, Metadata),
    Pipe(File),
}

fn locate(path: &Path) -> io::Result<Located> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() || metadata.is_file() {
        Ok(Located::OnDisk(disk::resolve(path)?, metadata))
    } else {
        File::open(path).map(Located::Pipe)
    }
}

struct Importer<'a> {
    sink: Sink<'a>,
    /// Taken once a folder or a text file needs it.
    known_files: Option<KnownFiles>,
}

impl Importer<'_> {
    fn path(&mut self, named: &Path) -> Result<()> {
        let (path, metadata) = match locate(named) {
            Ok(Located::OnDisk(path, metadata)) => (path, metadata),
            Ok(Located::Pipe(pipe)) => return self.stream(pipe, named),
            Err(error) => return self.settle(&self.unstored(named), Err(error.into())),
        };
        if metadata.is_dir() {
            self.folder(named, &path)?;
        } else {
            let source = InputFile::new(named.to_owned(), path.clone(), true, &metadata);
            self.files(&[source], path.parent().unwrap_or(&path))?;
        }
        palace::graph_outside(&path).map_or(Ok(()), |graph| self.path(&graph))
    }

    fn folder(&mut self, named: &Path, root: &Path) -> Result<()> {
        // A store that does not exist yet cannot be in the way.
        let mut listing = walk::list(named, root, disk::resolve(self.sink.target.folder).ok());
        let mut tally = Tally::default();
        for cause in listing.failures.drain(..) {
            self.sink.problem(named, None, cause, &mut tally);
        }
        for (file, reason) in listing.skipped.drain(..) {
            tally.add(&self.sink.skip_file(&file, reason));
        }
        self.sink.count(&tally);
        if self.sink.options.format.is_none_or(Format::is_of_documents) {
            KnownFiles::once(&mut self.known_files, &self.sink)?.walk(root, &listing, &self.sink)?;
        }
        // A session's own transcript says whether capture was on for its subagents and results.
        listing.files.sort_by_key(|file| claude_files::is_part_of_a_session(&file.path));
        self.files(&listing.files, root)
    }

    fn files(&mut self, sources: &[InputFile], root: &Path) -> Result<()> {
        self.sink.total += sources.iter().map(|source| source.bytes).sum::<u64>();
        for source in sources {
            let done = self.sink.done + source.bytes;
            self.sink.reading(Some(&source.path));
            let read = file::import(source, root, &mut self.known_files, &mut self.sink);
            self.sink.done = done;
            self.settle(source, read)?;
        }
        Ok(())
    }

    fn stream(&mut self, stream: impl Read, name: &Path) -> Result<()> {
        let source = self.unstored(name);
        self.sink.reading(None);
        let read = file::import_stream(stream, &source, &mut self.sink);
        self.settle(&source, read)
    }

    /// A source that is not a file on disk.
    fn unstored(&self, name: &Path) -> InputFile {
        InputFile {
            shown: name.into(),
            path: name.into(),
            is_named: true,
            modified: self.sink.target.clock.now(),
            bytes: 0,
        }
    }

    /// Puts what became of a file in the report.
    fn settle(&mut self, source: &InputFile, read: Result<Tally, Refusal>) -> Result<()> {
        self.sink.report.files += u64::from(read.is_ok());
        let tally = self.sink.settle(source, read)?;
        self.sink.count(&tally);
        Ok(())
    }
}
