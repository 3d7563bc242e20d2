use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use annals_schemas::UserId;
use serde::{Deserialize, Serialize};

/// How many problems a report spells out. The rest are only counted.
pub(super) const MAX_PROBLEMS: usize = 100;

/// What an import did or, in a dry run, would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// New episodes.
    pub added: u64,
    /// Episodes whose source has changed since they were written.
    pub updated: u64,
    /// Episodes that the store already held.
    pub duplicates: u64,
    /// Passages taken out of the results, because their file changed, is gone or is now ignored, and turns that were
    /// taken back.
    pub withdrawn: u64,
    /// New facts from another tool's graph, and stated ones from a full export.
    pub facts: u64,
    /// Secrets replaced in what was written.
    pub redacted: u64,
    /// What was left out, by reason.
    pub skipped: BTreeMap<Skip, u64>,
    /// The files that are encrypted or scanned, and if [asked](super::ImportOptions::list_skipped) all others that gave
    /// nothing, apart from those among the problems.
    pub skipped_files: Vec<SkippedFile>,
    /// Files in a known format.
    pub files: u64,
    /// Bytes read from them. What an earlier import has read is not read again.
    pub bytes_read: u64,
    /// Whose memories were written.
    pub users: BTreeSet<UserId>,
    /// How many records and files could not be imported. Everything else was.
    pub failed: u64,
    /// The first hundred of those, each with its place and cause.
    pub problems: Vec<ImportProblem>,
}

/// A record or file that could not be imported.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImportProblem {
    /// The file, as it was named; `-` for a stream, and `export.zip/conversations.json` inside an archive.
    #[serde(serialize_with = "displayed")]
    pub file: PathBuf,
    /// The line, counted from 1, unless the problem is the whole file's.
    pub line: Option<u64>,
    /// What is wrong.
    pub cause: String,
}

/// A file or folder from which an import took nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SkippedFile {
    /// The file, as a [problem](ImportProblem::file) would name it.
    #[serde(serialize_with = "displayed")]
    pub file: PathBuf,
    /// Why it was skipped or, if it was read, why most of it was.
    pub reason: Skip,
}

fn displayed<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl fmt::Display for ImportProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file.display(), self.cause),
            None => write!(f, "{}: {}", self.file.display(), self.cause),
        }
    }
}

/// Why an import left something out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Skip {
    /// A record or file that was reported as a problem.
    Invalid,
    /// A tool's own records: progress, token counts, titles, snapshots, notices that someone joined.
    Bookkeeping,
    /// Text that a harness put into the conversation.
    Injected,
    /// Memories that Annals handed to the agent, and the agent's calls to Annals.
    Recalled,
    /// An episode or fact that was forgotten. Only a forced import brings it back.
    Forgotten,
    /// Marked `<private>`, or said in a project or a session whose capture is off.
    Private,
    /// A model's thinking.
    Reasoning,
    /// A picture, a sound, or another part that is not text.
    Media,
    /// A message or file with no text.
    Empty,
    /// A tool's result, or a harness's stock reply, that only says that something was done.
    Acknowledgement,
    /// A transcript's second record of one message, as in a fork's copy of its parent.
    Repeated,
    /// A fact in a full export, which follows from the other lines and is worked out again.
    Derived,
    /// A message that was deleted, or is on a branch that was edited away, rewound or regenerated.
    Abandoned,
    /// A transcript's half-written last line, which the next import reads.
    Unfinished,
    /// A file, or the rest of one, past the [instalment](super::ImportOptions::instalment).
    Postponed,
    /// A hidden file or folder, one that an ignore file names, or a folder of dependencies or caches.
    Ignored,
    /// A lock file, minified code or a source map.
    Generated,
    /// A symbolic link in a folder. One that is named is followed.
    Link,
    /// A file that is not text, or a device.
    Binary,
    /// A PDF, Word or zip file that needs a password.
    Encrypted,
    /// A PDF with no text, or one of its pages or a Word file that has only pictures.
    Scanned,
    /// A text file that is neither UTF-8 nor UTF-16, or a PDF whose fonts do not say which letters they draw.
    UnknownEncoding,
    /// A JSON file, archive or database that holds no known format.
    UnknownFormat,
    /// A document past the size limit.
    TooLarge,
}

impl fmt::Display for Skip {
    /// The reason as JSON spells it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What one file, or its beginning, gave. It stands in for that part when the part is not read again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub episodes: u64,
    pub skipped: BTreeMap<Skip, u64>,
    /// How many secrets were typed, whose echoes a later import must look out for.
    #[serde(default)]
    pub secrets: u64,
}

impl Tally {
    /// The tally of a file that was skipped whole.
    pub fn of(reason: Skip) -> Self {
        Self { skipped: BTreeMap::from([(reason, 1)]), ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.episodes += other.episodes;
        self.secrets += other.secrets;
        other.skipped.iter().for_each(|(&reason, &count)| self.skip(reason, count));
    }

    /// What has been added to it since it was `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut added = Self {
            episodes: self.episodes - earlier.episodes,
            secrets: self.secrets - earlier.secrets,
            ..Self::default()
        };
        self.skipped.iter().for_each(|(it, count)| added.skip(*it, count - earlier.skipped.get(it).unwrap_or(&0)));
        added
    }

    pub fn skip(&mut self, reason: Skip, count: u64) {
        if count > 0 {
            *self.skipped.entry(reason).or_default() += count;
        }
    }
}
