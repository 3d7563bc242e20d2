//! Code, Markdown and plain text, in passages that know their path and lines.
//!
//! A passage is known by its text, not by its place. It keeps its key, its id and its labels when lines are added
//! around it and when its file or project moves, and it stays forgotten when they do.

mod folders;
mod forgotten;
mod known_files;
mod split;
mod stored;

use std::io::Read;
use std::path::{Path, PathBuf};

use annals_schemas::{NewEpisode, Revision, Role};

use super::found::Found;
use super::input::whole;
use super::input::{InputFile, Refusal, Text};
use super::project::{folder_name, former_wing, workplace_of_note};
use super::report::{Skip, Tally};
use super::sink::Sink;
use super::{Format, recalled};
use crate::log::Key;
use crate::redact::{self, private};
use crate::store::Given;
use crate::store::traces::{Erased, PassageKey, whereabouts};
use forgotten::Forgotten;
pub(super) use known_files::KnownFiles;
use known_files::Past;
use split::Piece;
use stored::Stored;

/// Reads a file of the project whose folder is `root`, and makes the stored passages follow it.
pub(super) fn read(
    text: Text<impl Read>,
    source: &InputFile,
    root: &Path,
    known_files: &mut KnownFiles,
    sink: &mut Sink,
) -> Result<Tally, Refusal> {
    let note = workplace_of_note(&source.path);
    let filing = match &note {
        Some(workplace) => sink.filing(workplace, None)?,
        None => sink.projects.filing_of_document(&source.path, root)?,
    };
    // A note is made of what was said, whereas a project's file only happens to have been saved at that time.
    if filing.pauses.is_off() || note.is_some() && filing.pauses.withhold(source.modified) {
        return Ok(Tally::of(Skip::Private));
    }
    let (mut text, mut tally) = (whole(text, source)?, Tally::default());
    sink.advance(text.len() as u64);
    if text.trim().is_empty() {
        tally.skip(Skip::Empty, 1);
    }
    tally.skip(Skip::Private, private::hide_keeping_lines(&mut text) as u64);
    // Before it is split, or a private key could be cut into pieces that no longer look like one.
    let mut secrets = if sink.target.writer.redacts { redact::redact_keeping_lines(&mut text) } else { 0 };
    tally.skip(Skip::Recalled, recalled::blank_out(&mut text).into());

    let (user, keys) = (&sink.options.user, known_files.keys(&source.path, root, &text));
    let Past { roots, projects } = known_files.past(root)?;
    let names = names_of(source.path.strip_prefix(root).unwrap_or(&source.path), roots, &keys);
    let log = sink.target.log.read()?;
    let erased = Erased::of(&*log)?;
    let stored = Stored::of(&*log, &erased, user, &source.path, &text, &names, &keys)?;
    let stored_texts: Vec<_> = stored.passages.iter().map(|it| it.episode.text.as_str()).collect();

    let mut pieces = split::cut(&text, source.has_extension(&["md", "markdown", "mdx"]), &stored_texts);
    let mut traces: Vec<_> = stored.untraced.iter().map(|key| Key::traced(user, key)).collect();
    if !sink.options.is_forced {
        let forgotten = Forgotten { erased: &erased, user, names: &names, projects, stored: &stored, text: &text };
        let (touched, found) = forgotten.leave_out(&mut pieces)?;
        tally.skip(Skip::Forgotten, touched);
        traces.extend(found);
    }
    drop(log);
    sink.erase(traces)?;
    split::join_short(&text, &mut pieces);
    for index in split::pair(&text, &mut pieces, &stored_texts) {
        sink.withdraw(stored.passages[index].episode.key.clone())?;
    }

    let mut blank = blank_passage(&source.path, root).time(source.modified);
    let folder = note.map_or_else(
        || root.to_string_lossy().into_owned(),
        |workplace| {
            blank.room = Some("memory".to_owned());
            workplace.folder
        },
    );
    sink.file(&mut blank, &folder, &filing);
    let (mut free_keys, mut line, mut counted) = (stored.free_keys(), 1, 0);
    for Piece { range, stored: index } in pieces {
        let newlines = |text: &str| text.matches('\n').count() as u64;
        line += newlines(&text[counted..range.start]);
        counted = range.start;
        let mut episode = blank.clone().metadata("line_start", line);
        episode.text = text[range].to_owned();
        episode.metadata.insert("line_end".to_owned(), (line + newlines(&episode.text)).into());
        sink.prefer_given_labels(&mut episode);

        let mut found = Found { line: Some(line), ..episode.into() };
        match index.map(|index| &stored.passages[index]) {
            Some(old) => succeed(&mut found, old, &source.path),
            None => found.episode.key = free_keys.next(),
        }
        if index.is_none() || found.given.time {
            sink.report.redacted += std::mem::take(&mut secrets) as u64;
        }
        sink.episode(found, &source.shown, &mut tally)?;
    }
    Ok(tally)
}

/// A passage of the file at `path`, without its text, lines and time, and labelled by its folders' names.
fn blank_passage(path: &Path, root: &Path) -> NewEpisode {
    let parts: Vec<_> = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy()).collect();
    let mut blank = NewEpisode::default().role(Role::Document);
    blank = blank.metadata("source", Format::Text.as_str()).metadata("path", parts.join("/"));
    blank.wing = former_wing(&root.to_string_lossy()).map(str::to_owned);
    blank.room = parts.split_last().and_then(|(_, folders)| folder_name(folders.first()?)).map(str::to_owned);
    blank
}

/// Makes `new`, a passage of the file at `path`, the next revision of `old`.
fn succeed(new: &mut Found, old: &Revision, path: &Path) {
    new.episode.key = Some(old.episode.key.clone());
    new.given = Given { time: new.episode.text != old.episode.text, source: true, ..Given::default() };
    match whereabouts(old).filter(|&(file, _)| file != path) {
        // Labels follow a move, unless someone chose them.
        Some((file, root)) => {
            let inferred = blank_passage(file, root);
            (new.given.wing, new.given.room) = (old.episode.wing == inferred.wing, old.episode.room == inferred.room);
        }
        // The file stays in the project that it came with, though it is now named by itself.
        None => new.episode.metadata.extend(old.episode.metadata.get("path").map(|it| ("path".into(), it.clone()))),
    }
}

/// Every path that a file has had, as keys spell them: on one line. Its present one comes first.
fn names_of(relative: &Path, roots: &[PathBuf], keys: &[String]) -> Vec<String> {
    let in_roots = roots.iter().map(|root| root.join(relative).to_string_lossy().replace(char::is_control, "\u{fffd}"));
    let in_keys = keys.iter().filter_map(|key| Some(PassageKey::parse(key)?.file.to_owned()));
    let mut names = Vec::new();
    for name in in_roots.chain(in_keys) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}
