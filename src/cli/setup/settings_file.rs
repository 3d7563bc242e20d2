//! A change to another program's settings, planned in full before anything is written.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use similar::TextDiff;

use crate::cli::files::{self, Durability};
use crate::cli::output::{BAD, FAINT, GOOD, Inert, STRONG};

/// A change to a file, not yet written. Both texts have plain line feeds.
pub struct Edit {
    pub path: PathBuf,
    old: String,
    new: String,
    has_crlf: bool,
}

impl Edit {
    /// Has `change` rewrite the file's text, which is empty if there is no file. Gives `None` if nothing changes.
    pub fn plan(path: PathBuf, change: impl FnOnce(&str) -> Result<String>) -> Result<Option<Self>> {
        let bytes = files::read_if_present(&path)?.unwrap_or_default();
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "{} is not UTF-8; nothing was changed", path.display());
        let (old, has_crlf) = (text.replace("\r\n", "\n"), text.contains("\r\n"));
        let new = change(&old).with_context(|| format!("nothing was changed: {}", path.display()))?;
        Ok((new != old).then_some(Self { path, old, new, has_crlf }))
    }

    /// The changed lines alone: those around them may hold another server's credentials.
    pub fn diff(&self) -> String {
        let diff = TextDiff::from_lines(&self.old, &self.new);
        diff.unified_diff().context_radius(0).missing_newline_hint(false).to_string()
    }

    pub fn show(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{STRONG}{}{STRONG:#}", Inert(&self.path.to_string_lossy()))?;
        for line in self.diff().lines() {
            let style = match line.chars().next() {
                Some('+') => GOOD,
                Some('-') => BAD,
                _ => FAINT,
            };
            writeln!(out, "{style}{}{style:#}", Inert(line))?;
        }
        writeln!(out)
    }

    pub fn write(&self) -> Result<()> {
        let text = if self.has_crlf { self.new.replace('\n', "\r\n") } else { self.new.clone() };
        files::replace(&self.path, text.as_bytes(), Durability::Synced)
    }
}
