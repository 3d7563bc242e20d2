//! Code, Markdown, plain text, PDFs and Word files, in passages that know their path and their place in it.
//!
//! A passage is known by its text, not by its place. It keeps its key, its id and its labels when lines are added
//! around it and when its file or project moves, and it stays forgotten when they do.

mod body;
mod folders;
mod forgotten;
mod kind;
mod known_files;
mod pdf;
mod places;
mod split;
mod stored;
mod word;

use std::fs::File;
use std::path::{Path, PathBuf};

use annals_schemas::{NewEpisode, Revision, Role};
use serde_json::Value;

use super::Format;
use super::found::{Found, Upload};
use super::input::{InputFile, Refusal, has_extension};
use super::project::{folder_name, former_wing, workplace_of_note};
use super::report::{Skip, Tally};
use super::sink::Sink;
use crate::error::Result;
use crate::log::Key;
use crate::store::Given;
use crate::store::traces::{Erased, PassageKey, project_of, whereabouts};
use body::Body;
use forgotten::Forgotten;
pub(super) use kind::{is_pdf, packed_format};
pub(super) use known_files::KnownFiles;
use known_files::{Past, UPLOADS};
use places::Places;
use split::Piece;
use stored::Stored;

/// Reads a file of the project whose folder is `root`, and makes the stored passages follow it.
pub(super) fn read(
    (format, file): (Format, &File),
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
    let mut body = kind::body_of(format, file, source)?;
    sink.advance(if format == Format::Text { body.text.len() as u64 } else { source.bytes });
    if body.text.trim().is_empty() {
        body.tally.skip(Skip::Empty, 1);
    }
    body.cleanse(sink.target.writer.redacts);

    let mut blank = blank_passage(format, &source.path, root).time(source.modified);
    let folder = note.map_or_else(
        || root.to_string_lossy().into_owned(),
        |workplace| {
            blank.room = Some("memory".to_owned());
            workplace.folder
        },
    );
    sink.file(&mut blank, &folder, &filing);
    let keys = known_files.keys(&source.path, root, &body.text);
    let Past { roots, projects } = known_files.past(root)?;
    let names = names_of(source.path.strip_prefix(root).unwrap_or(&source.path), roots, &keys);
    let document = Document { path: &source.path, names: &names, projects, keys: &keys, blank, is_on_disk: true };
    Ok(document.follow(body, &source.shown, sink)?)
}

/// Makes the stored passages of a document in an export follow it. Its path is made up, and the same on any machine.
pub(super) fn read_upload(upload: Upload, export: &InputFile, sink: &mut Sink) -> Result<Tally> {
    let root = format!("{UPLOADS}{}", upload.project);
    let names = [format!("{root}/{}", upload.name).replace(char::is_control, "\u{fffd}")];
    let mut body = Body::new(Format::ClaudeAi, upload.text.replace("\r\n", "\n").replace('\r', "\n"));
    body.cleanse(sink.target.writer.redacts);
    let mut blank = NewEpisode::default().role(Role::Document).time(upload.time.unwrap_or(export.modified));
    blank = blank.metadata("source", body.format.as_str()).metadata("path", upload.name);
    blank.wing = upload.wing;
    let (path, projects) = (Path::new(&names[0]), &[project_of(Path::new(&root))]);
    Document { path, names: &names, projects, keys: &[], blank, is_on_disk: false }.follow(body, &export.shown, sink)
}

/// One document, as the store knows it.
struct Document<'a> {
    path: &'a Path,
    /// Every path that it has had, and every name that its project has had; the present ones first.
    names: &'a [String],
    projects: &'a [String],
    /// Those of its passages that are known.
    keys: &'a [String],
    /// A passage of it, without its text and its place.
    blank: NewEpisode,
    /// Whether it is a file of its own, to which its passages belong.
    is_on_disk: bool,
}

impl Document<'_> {
    /// Writes the passages of `body`, and withdraws those that it no longer has.
    fn follow(self, body: Body, shown: &Path, sink: &mut Sink) -> Result<Tally> {
        let Self { path, names, projects, keys, blank, is_on_disk } = self;
        let Body { text, sections, mut tally, mut secrets, .. } = body;
        let (user, log) = (&sink.options.user, sink.target.log.read()?);
        let erased = Erased::of(&*log)?;
        let stored = Stored::of(&*log, &erased, user, path, &text, names, keys)?;
        let stored_texts: Vec<_> = stored.passages.iter().map(|it| it.episode.text.as_str()).collect();

        let mut places = Places::new(&text, &sections);
        let is_markdown = has_extension(path, &["md", "markdown", "mdx"]);
        let mut pieces = split::cut(&text, is_markdown, &places.starts, &stored_texts);
        let mut traces: Vec<_> = stored.untraced.iter().map(|key| Key::traced(user, key)).collect();
        if !sink.options.is_forced {
            let forgotten = Forgotten { erased: &erased, user, names, projects, stored: &stored, text: &text };
            let (touched, found) = forgotten.leave_out(&mut pieces)?;
            tally.skip(Skip::Forgotten, touched);
            traces.extend(found);
        }
        drop(log);
        sink.erase(traces)?;
        split::join_short(&text, &places.starts, &mut pieces);
        for index in split::pair(&text, &mut pieces, &stored_texts) {
            sink.withdraw(stored.passages[index].episode.key.clone())?;
        }

        places.keep_only(&pieces);
        let mut free_keys = stored.free_keys();
        for Piece { range, stored: index } in pieces {
            let mut episode = blank.clone();
            episode.metadata.extend(places.of(&range));
            episode.text = text[range].to_owned();
            sink.prefer_given_labels(&mut episode);

            let line = episode.metadata.get("line_start").and_then(Value::as_u64).filter(|_| is_on_disk);
            let mut found = Found { line, ..episode.into() };
            match index.map(|index| &stored.passages[index]) {
                Some(old) => succeed(&mut found, old, path),
                None => found.episode.key = free_keys.next(),
            }
            found.given.source &= is_on_disk;
            if index.is_none() || found.given.time {
                sink.report.redacted += std::mem::take(&mut secrets) as u64;
            }
            sink.episode(found, shown, &mut tally)?;
        }
        Ok(tally)
    }
}

/// A passage of the file at `path`, without its text, place and time, and labelled by its folders' names.
fn blank_passage(format: Format, path: &Path, root: &Path) -> NewEpisode {
    let parts: Vec<_> = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy()).collect();
    let mut blank = NewEpisode::default().role(Role::Document);
    blank = blank.metadata("source", format.as_str()).metadata("path", parts.join("/"));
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
            let inferred = blank_passage(Format::Text, file, root);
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
