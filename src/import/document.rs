//! Code, Markdown and plain text, in passages that know their path and lines.
//!
//! A passage's key is its file's canonical path and its number. So a changed file updates its passages, and the log
//! alone tells which of them have outlived their file.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use annals_schemas::{Change, NewEpisode, Role};
use text_splitter::{MarkdownSplitter, TextSplitter};

use super::report::{Skip, Tally};
use super::sink::{Found, Sink};
use super::source::{Refusal, Source, Text};
use super::{Format, annex, project_wing};
use crate::error::Result;
use crate::log::Key;
use crate::redact;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// Characters in a passage. It ends at the strongest break within this range.
const PASSAGE_CHARS: std::ops::Range<usize> = 500..1500;
const KEY_PREFIX: &str = "file:";

/// Reads a file of the project whose folder is `root`.
pub(super) fn read(text: Text<impl Read>, source: &Source, root: &Path, sink: &mut Sink) -> Result<Tally, Refusal> {
    let mut text = whole(text, source)?;
    sink.advance(text.len() as u64);
    // Before it is split, or a private key could be cut into pieces that no longer look like one.
    let mut secrets = if sink.store.settings.redact { redact::redact_keeping_lines(&mut text) } else { 0 };

    let relative = source.path.strip_prefix(root).unwrap_or(&source.path);
    let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
    let mut blank = NewEpisode::default().role(Role::Document).time(source.modified);
    blank = blank.metadata("source", Format::Text.as_str()).metadata("path", parts.join("/"));
    blank.wing = project_wing(&root.to_string_lossy()).map(str::to_owned);
    blank.room = parts.split_last().and_then(|(_, folders)| project_wing(folders.first()?)).map(str::to_owned);
    if let Some(wing) = annex::wing_of_note(&source.path) {
        (blank.wing, blank.room) = (Some(wing), Some("memory".to_owned()));
    }
    sink.prefer_given_labels(&mut blank);

    let passages = split(&text, source.has_extension(&["md", "markdown", "mdx"]));
    let mut tally = if passages.is_empty() { Tally::of(Skip::Empty) } else { Tally::default() };
    let log = sink.store.log.read()?;
    for (Passage { text, first_line, last_line }, number) in passages.into_iter().zip(1..) {
        let key = format!("{KEY_PREFIX}{}#{number}", name_of(&source.path));
        let lines = [("line_start".to_owned(), first_line.into()), ("line_end".to_owned(), last_line.into())];
        let known = log.find(&Key::episode(&sink.options.user, &key))?.map(|record| (record.seq, record.event.change));
        match known {
            // The same text may have moved to other lines.
            Some((seq, Change::Episode(mut old))) if old.episode.text == text => {
                old.episode.metadata.extend(lines);
                sink.relabel(seq, old.episode, &mut tally)?;
            }
            _ => {
                let mut episode = blank.clone().key(key);
                episode.text = text.to_owned();
                episode.metadata.extend(lines);
                sink.report.redacted += std::mem::take(&mut secrets) as u64;
                sink.episode(Found { line: Some(first_line), ..episode.into() }, &source.shown, &mut tally)?;
            }
        }
    }
    Ok(tally)
}

/// The file's text, with Unix line ends.
pub(super) fn whole(text: Text<impl Read>, source: &Source) -> Result<String, Refusal> {
    const GENERATED: [&str; 7] = [".lock", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map", ".svg"];
    let name = source.path.to_string_lossy();
    if !source.is_named && GENERATED.iter().any(|ending| name.ends_with(ending)) {
        return Err(Refusal::unsuitable(Skip::Generated, "it is generated"));
    }
    if text.head.contains(&0) || text.head.starts_with(b"%PDF-") {
        return Err(Refusal::unsuitable(Skip::Binary, "unknown format: it is not text, a zipped export or a palace"));
    }
    let mut bytes = Vec::new();
    text.into_reader().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format!("it is larger than the limit of {} MiB for a text file", MAX_FILE_BYTES >> 20);
        return Err(Refusal::unsuitable(Skip::TooLarge, cause));
    }
    match std::str::from_utf8(&bytes) {
        Ok(text) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        Err(error) => Err(Refusal::Unsuitable {
            reason: Skip::UnknownEncoding,
            line: Some(bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count() as u64),
            cause: "it is not UTF-8; save the file as UTF-8".to_owned(),
        }),
    }
}

#[derive(Debug, PartialEq)]
struct Passage<'a> {
    text: &'a str,
    first_line: u64,
    last_line: u64,
}

/// Splits at headings and blocks in Markdown, and elsewhere at the longest runs of blank lines.
fn split(text: &str, is_markdown: bool) -> Vec<Passage<'_>> {
    let pieces: Vec<_> = match is_markdown {
        true => MarkdownSplitter::new(PASSAGE_CHARS).chunk_indices(text).collect(),
        false => TextSplitter::new(PASSAGE_CHARS).chunk_indices(text).collect(),
    };
    let newlines = |text: &str| text.matches('\n').count() as u64;
    let (mut line, mut counted) = (1, 0);
    let passages = pieces.into_iter().map(|(start, piece)| {
        line += newlines(&text[counted..start]);
        counted = start;
        // The splitter trims, and code needs its first line's indentation.
        let before = text[..start].trim_end_matches([' ', '\t']);
        let from = if before.is_empty() || before.ends_with('\n') { before.len() } else { start };
        Passage { text: &text[from..start + piece.len()], first_line: line, last_line: line + newlines(piece) }
    });
    passages.collect()
}

/// A path as keys spell it: on one line.
fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(char::is_control, "\u{fffd}")
}

/// What an import has learnt of files, which tells the passages that are left over from earlier ones.
#[derive(Default)]
pub(super) struct Census {
    folders: Vec<PathBuf>,
    passages: HashMap<String, u64>,
}

impl Census {
    pub fn walked(&mut self, folder: &Path) {
        self.folders.push(folder.to_owned());
    }

    pub fn counted(&mut self, file: &Path, passages: u64) {
        self.passages.insert(name_of(file), passages);
    }

    /// Withdraws the passages past the end of each counted file, and those of files deleted from a walked folder.
    pub fn withdraw_the_rest(mut self, sink: &mut Sink) -> Result<()> {
        if self.folders.is_empty() && self.passages.is_empty() {
            return Ok(());
        }
        let (store, user) = (sink.store, &sink.options.user);
        let documents: Vec<_> = {
            let catalog = store.catalog.current(&*store.log)?;
            catalog.shelf(user).live_rows().filter(|row| row.role == Role::Document).map(|row| row.seq).collect()
        };
        for page in documents.chunks(1024) {
            for (_, episode) in store.episodes(user, page.iter().copied())? {
                let Some((file, number)) = parse_key(&episode.key) else { continue };
                if !self.passages.contains_key(file) {
                    let is_deleted = self.is_deleted(Path::new(file));
                    if is_deleted && !sink.options.is_dry_run {
                        // Or a folder that is moved away and back would seem unchanged.
                        sink.ledger.remove(Path::new(file))?;
                    }
                    self.passages.insert(file.to_owned(), if is_deleted { 0 } else { u64::MAX });
                }
                if number > self.passages[file] {
                    sink.withdraw(episode.key)?;
                }
            }
        }
        Ok(())
    }

    /// A file that merely cannot be reached is not deleted.
    fn is_deleted(&self, file: &Path) -> bool {
        use std::io::ErrorKind::{NotADirectory, NotFound};
        self.folders.iter().any(|folder| file.starts_with(folder))
            && file.metadata().map_or_else(|error| matches!(error.kind(), NotFound | NotADirectory), |it| it.is_dir())
    }
}

fn parse_key(key: &str) -> Option<(&str, u64)> {
    let (file, number) = key.strip_prefix(KEY_PREFIX)?.rsplit_once('#')?;
    Some((file, number.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn markdown_is_split_at_its_headings() {
        let section =
            |title| format!("## {title}\n\n{}\n\n{}\n\n", "Pears keep. ".repeat(40), "So do apples. ".repeat(30));
        let text = section("Storage") + &section("Sales");
        let starts: Vec<_> = split(&text, true).iter().map(|it| (it.text.lines().next(), it.first_line)).collect();
        assert_eq!(starts, [(Some("## Storage"), 1), (Some("## Sales"), 7)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn passages_hold_all_the_text_on_the_lines_that_they_state(
            text in r"(\n|\n\n|# |    |```|- |é|[a-z. ]{1,90}){0,300}",
            is_markdown: bool,
        ) {
            let (passages, lines) = (split(&text, is_markdown), text.split('\n').collect::<Vec<_>>());
            for Passage { text, first_line, last_line } in &passages {
                prop_assert!(lines[*first_line as usize - 1..*last_line as usize].join("\n").contains(text));
            }
            let kept: String = passages.iter().flat_map(|passage| passage.text.split_whitespace()).collect();
            prop_assert_eq!(kept, text.split_whitespace().collect::<String>());
        }
    }
}
