//! A MemPalace palace: drawers in Chroma's SQLite file, and a graph in another. Neither is ever written to.

mod drawers;
mod graph;

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::input::{InputFile, Refusal};
use super::report::{Skip, Tally};
use super::sink::Sink;
use crate::disk;

pub(super) const MAGIC: &[u8] = b"SQLite format 3\0";
const DRAWERS_FILE: &str = "chroma.sqlite3";
const GRAPH_FILE: &str = "knowledge_graph.sqlite3";

pub(super) fn is_palace_file(path: &Path) -> bool {
    path.ends_with(DRAWERS_FILE) || path.ends_with(GRAPH_FILE)
}

/// The graph of the palace at `path`, if walking `path` would not reach it: by default it is in the folder above.
pub(super) fn graph_outside(path: &Path) -> Option<PathBuf> {
    let palace = if path.ends_with(DRAWERS_FILE) { path.parent()? } else { path };
    let graphs = palace.ancestors().take(2).map(|folder| folder.join(GRAPH_FILE));
    let graph = graphs.into_iter().find(|graph| graph.is_file()).filter(|_| palace.join(DRAWERS_FILE).is_file())?;
    (!graph.starts_with(path)).then_some(graph)
}

/// Reads either file of a palace, which begins with `head`.
pub(super) fn read(head: &[u8], source: &InputFile, sink: &mut Sink) -> Result<Tally, Refusal> {
    // Merely reading a database that has a write-ahead log writes files beside it, so a copy is read.
    let scratch = (head.get(18) == Some(&2)).then(|| copy_with_log(&source.path)).transpose()?;
    let path = scratch.as_ref().map_or_else(|| source.path.clone(), |folder| folder.path().join("private/copy"));
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let has_drawers = "SELECT EXISTS (SELECT 1 FROM collections WHERE name = 'mempalace_drawers')";
    let has_table = |name: &str| database.table_exists(None::<&str>, name);

    let mut tally = Tally::default();
    if has_table("triples")? && has_table("entities")? {
        graph::read(&database, source, sink, &mut tally)?;
    } else if has_table("collections")? && database.query_row(has_drawers, [], |row| row.get(0))? {
        drawers::read(&database, source, sink, &mut tally)?;
    } else {
        return Err(Refusal::unsuitable(Skip::UnknownFormat, "unknown format: this database is not part of a palace"));
    }
    Ok(tally)
}

fn copy_with_log(database: &Path) -> Result<tempfile::TempDir, Refusal> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("private");
    disk::create_folder(&folder)?;
    fs::copy(database, folder.join("copy"))?;
    let mut log = database.as_os_str().to_owned();
    log.push("-wal");
    disk::if_present(fs::copy(log, folder.join("copy-wal")))?;
    Ok(scratch)
}

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        Self::Unreadable(format!("cannot read the database: {error}"))
    }
}
