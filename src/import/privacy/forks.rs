//! Claude Code forks a session by copying its records under a new id, and nothing but those records tells of that.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use annals_schemas::{Time, UserId};
use serde::Deserialize;

use crate::error::Result;
use crate::import::ImportTarget;
use crate::import::project::Pauses;

/// The pauses of another session that has the same turns, up to the one that was said at `last`.
pub(super) struct Kin {
    pub pauses: Pauses,
    pub last: Time,
}

/// For each folder of transcripts, those whose sessions have ever had capture off.
#[derive(Default)]
pub(super) struct Forks(HashMap<PathBuf, Vec<(PathBuf, Pauses)>>);

#[derive(Deserialize)]
struct Record {
    uuid: String,
    timestamp: Time,
}

impl Forks {
    /// Those among the transcripts beside this one.
    pub fn kin_of(&mut self, transcript: &Path, target: &ImportTarget, user: &UserId) -> Result<Vec<Kin>> {
        let Some(folder) = transcript.parent() else { return Ok(Vec::new()) };
        if !self.0.contains_key(folder) {
            self.0.insert(folder.to_owned(), paused_in(folder, target, user)?);
        }
        let others = self.0[folder].iter().filter(|(other, _)| other != transcript);
        let kin = |(other, pauses): &(PathBuf, Pauses)| {
            last_shared(transcript, other).map(|last| Kin { pauses: pauses.clone(), last })
        };
        Ok(others.filter_map(kin).collect())
    }
}

fn paused_in(folder: &Path, target: &ImportTarget, user: &UserId) -> Result<Vec<(PathBuf, Pauses)>> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let sessions: Vec<_> = names.filter_map(|name| Some(name.to_str()?.strip_suffix(".jsonl")?.to_owned())).collect();
    let paused = Pauses::of_sessions(target, user, &sessions)?.into_iter();
    Ok(paused.map(|(session, pauses)| (folder.join(format!("{session}.jsonl")), pauses)).collect())
}

/// A fork may begin in the middle of its original, as after a compaction.
fn last_shared(transcript: &Path, other: &Path) -> Option<Time> {
    let first = records(transcript).next()?.uuid;
    let from_there = lines(other).skip_while(|line| memchr::memmem::find(line, first.as_bytes()).is_none());
    let theirs: HashSet<_> = from_there.filter_map(|line| record(&line)).map(|it| it.uuid).collect();
    if !theirs.contains(&first) {
        return None;
    }
    records(transcript).filter(|it| theirs.contains(&it.uuid)).map(|it| it.timestamp.assuming_utc()).max()
}

fn records(transcript: &Path) -> impl Iterator<Item = Record> {
    lines(transcript).filter_map(|line| record(&line))
}

fn record(line: &[u8]) -> Option<Record> {
    serde_json::from_slice(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line)).ok()
}

fn lines(file: &Path) -> impl Iterator<Item = Vec<u8>> {
    File::open(file).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(|line| line.ok()))
}
