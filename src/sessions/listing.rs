//! Digests by wing, day, branch and file, a page at a time. Only the sessions that the indexes point to are read.

use std::cmp::Reverse;

use annals_schemas::{EventId, Invalid, Time};
use foldhash::HashSet;
use serde::Serialize;

use super::digest::SessionDigest;
use super::task::Task;
use crate::clock::Clock;
use crate::digest::Digest;
use crate::error::Result;
use crate::projection::catalog::{Catalog, Row, RowId};

use crate::projection::keyword::Keywords;
use crate::projection::keyword::analysis::{self, Kind};
use crate::store::UserIndexes;

/// Which sessions are wanted. A branch, a file or a time narrows each digest to the tasks that it fits.
///
/// ```
/// # use annals::SessionQuery;
/// let query = SessionQuery::new().wing("shop").file("cart/total.rs").since("2025-03-03".parse()?);
/// # Ok::<(), annals::Invalid>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SessionQuery {
    session: Option<String>,
    wing: Option<String>,
    branch: Option<String>,
    file: Option<String>,
    since: Option<Time>,
    until: Option<Time>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl SessionQuery {
    /// How many sessions a page holds unless told otherwise.
    pub const DEFAULT_LIMIT: usize = 10;

    /// The latest sessions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the session of this name.
    pub fn session(self, name: impl Into<String>) -> Self {
        Self { session: Some(name.into()), ..self }
    }

    /// Only what was said in this project, even of a session that went on in another.
    pub fn wing(self, name: impl Into<String>) -> Self {
        Self { wing: Some(name.into()), ..self }
    }

    /// Only work on this git branch.
    pub fn branch(self, name: impl Into<String>) -> Self {
        Self { branch: Some(name.into().trim().to_owned()), ..self }
    }

    /// Only work that edited this file. The end of its path will do: `total.rs`, or `cart/total.rs`.
    pub fn file(self, path: impl Into<String>) -> Self {
        Self { file: Some(path.into().trim().replace('\\', "/").trim_start_matches("./").to_owned()), ..self }
    }

    /// Only work at or after `time`.
    pub fn since(self, time: Time) -> Self {
        Self { since: Some(time), ..self }
    }

    /// Only work at or before `time`.
    pub fn until(self, time: Time) -> Self {
        Self { until: Some(time), ..self }
    }

    /// Gives at most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Goes on from an earlier page's [`next`](SessionPage::next).
    pub fn cursor(self, next: impl Into<String>) -> Self {
        Self { cursor: Some(next.into()), ..self }
    }

    fn is_during(&self, from: i64, to: i64) -> bool {
        self.since.is_none_or(|since| since.unix_micros() <= to) && self.until.is_none_or(|it| from <= it.unix_micros())
    }

    /// Drops a task's commits on other branches, and says whether the task fits.
    fn narrow(&self, task: &mut Task) -> bool {
        task.commits.retain(|commit| self.branch.is_none() || commit.branch == self.branch);
        self.is_during(task.started.unix_micros(), task.ended.unix_micros())
            && self.branch.as_ref().is_none_or(|branch| task.branches.contains(branch))
            && self.file.as_ref().is_none_or(|end| task.files.iter().any(|file| is_named_by(&file.path, end)))
    }
}

/// One page of digests.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionPage {
    /// The one that was last at work comes first.
    pub sessions: Vec<SessionDigest>,
    /// The cursor of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A session's place in a listing: the time of its last episode that fits, and the event that first wrote that.
type Place = (i64, EventId);

pub(crate) fn list(indexes: &UserIndexes, clock: &Clock, mut query: SessionQuery) -> Result<SessionPage> {
    [query.since, query.until] = [query.since, query.until].map(|time| time.map(|it| clock.local(it)));
    if let Some((since, until)) = query.since.zip(query.until).filter(|(since, until)| since > until) {
        return Err(Invalid::new("time range", format!("since {since} is later than until {until}")).into());
    }
    let cursor = query.cursor.as_deref().map(read_cursor).transpose()?;
    let catalog = indexes.catalog()?;
    let catalog = &*catalog;
    let edits = query.file.as_ref().map(|file| edits_of(file, catalog, &*indexes.keywords()?)).transpose()?;
    let (wing, branch) = (query.wing.as_ref().map(Digest::of_name), query.branch.as_ref().map(Digest::of));
    let is_in_wing = |row: &Row| wing.is_none_or(|wing| row.wing == wing);
    let fits = |&(id, row): &(RowId, &Row)| {
        is_in_wing(row)
            && query.is_during(row.time, row.time)
            && branch.is_none_or(|branch| row.branch == branch)
            && edits.as_ref().is_none_or(|edits| edits.contains(&id))
    };
    let sessions = match query.session.as_ref().map(|name| catalog.session_id(name)) {
        Some(id) => id.map_or(&[][..], |id| std::slice::from_ref(&catalog.sessions[id as usize])),
        None => &catalog.sessions,
    };
    let placed = sessions.iter().filter_map(|session| {
        let rows = session.turns.iter().map(|&id| (id, &catalog.rows[id as usize]));
        Some((rows.filter(fits).map(|(_, row)| (row.time, row.born)).max()?, session))
    });
    let mut placed: Vec<_> = placed.filter(|(place, _)| cursor.is_none_or(|cursor| *place <= cursor)).collect();
    placed.sort_unstable_by_key(|&(place, _)| Reverse(place));

    let mut page = SessionPage::default();
    for ((time, first), session) in placed {
        let turns = session.turns.iter().map(|&id| &catalog.rows[id as usize]).filter(|row| is_in_wing(row));
        let episodes = indexes.episodes(turns.map(|row| row.seq))?;
        let Some(digest) = SessionDigest::of_tasks(episodes.iter().map(|(_, it)| it), |task| query.narrow(task)) else {
            continue;
        };
        if page.sessions.len() == query.limit.unwrap_or(SessionQuery::DEFAULT_LIMIT) {
            page.next = Some(format!("{first}_{time}"));
            break;
        }
        page.sessions.push(digest);
    }
    Ok(page)
}

fn read_cursor(cursor: &str) -> Result<Place, Invalid> {
    let place = cursor.trim().split_once('_').and_then(|(first, time)| Some((time.parse().ok()?, first.parse().ok()?)));
    place.ok_or_else(|| Invalid::new("cursor", "it is not the `next` of a page of sessions"))
}

/// The calls that edit and mention a file's name. Every call that edits that file is among them.
fn edits_of(file: &str, catalog: &Catalog, keywords: &Keywords) -> Result<HashSet<RowId>> {
    let rows = (0..).zip(&catalog.rows);
    let mut edits: HashSet<_> = rows.filter(|(_, row)| row.edited != Digest::NONE).map(|(id, _)| id).collect();
    let mut terms = Vec::new();
    let name = file.rsplit('/').next().unwrap_or(file);
    analysis::tokens(name, &mut |token| terms.extend((token.kind != Kind::Extra).then(|| token.term.to_owned())));
    for term in terms {
        let mut holding = HashSet::default();
        keywords.postings(&term, |seq, _| holding.extend(catalog.row_of(seq).filter(|row| edits.contains(row))))?;
        edits = holding;
    }
    Ok(edits)
}

/// Whether `wanted` is the end of `path`, in whole parts; or a full path that `path` is the end of.
fn is_named_by(path: &str, wanted: &str) -> bool {
    let [path, wanted] = [path, wanted].map(|it| it.replace('\\', "/").to_lowercase());
    let ends = |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|it| it.is_empty() || it.ends_with('/'));
    let is_full = wanted.starts_with('/') || wanted.get(1..3) == Some(":/");
    ends(&path, &wanted) || is_full && ends(&wanted, &path)
}
