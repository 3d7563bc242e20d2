//! Which earlier stretches of coding work a task has most in common with.
//!
//! Words alone find sessions that spoke of the same things. So the turns that match also vote for the files that were
//! edited around them, and work on those files comes first.

use std::collections::BTreeSet;

use annals_schemas::{Role, Seq};
use foldhash::{HashMap, HashSet};

use super::findings::Findings;
use crate::digest::Digest;
use crate::projection::catalog::{Catalog, RowId};

/// A prompt this long may begin another piece of work.
const REQUEST_BYTES: u32 = 40;
/// How many stints are worth reading, and how many turns of each, on either side of its best.
const READ: usize = 20;
const REACH: usize = 150;

/// The turns from one request to the next, and what ties them to a query.
pub(super) struct Stint {
    /// In order, each with its closeness to the query if it is talk and has a vector.
    pub turns: Vec<(Seq, Option<f32>)>,
    /// The one that matches best.
    pub best: Seq,
    /// Its share of the votes.
    pub share: f32,
    /// From 0 to 2, how far its session edited the files that the votes point to.
    pub overlap: f32,
    /// Its session's keywords, as a share of the best session's.
    pub talk: f32,
}

struct Voted<'a> {
    session: u32,
    turns: &'a [RowId],
    best: RowId,
    votes: f32,
}

/// The likeliest, in no order. `votes` are the best first.
pub(super) fn nearest(findings: &Findings, votes: &[(RowId, f32)]) -> Vec<Stint> {
    let (catalog, voted) = (findings.catalog, voted(findings, votes));
    let row = |id: RowId| &catalog.rows[id as usize];
    let by_edits = votes.iter().map(|&(id, vote)| (row(id).edited, vote)).filter(|&(file, _)| file != Digest::NONE);
    let by_stints = voted.iter().flat_map(|stint| {
        let files = edited(catalog, stint.turns);
        let each = stint.votes / files.len() as f32;
        files.into_iter().map(move |file| (file, each))
    });
    let mut shares = HashMap::<_, f32>::default();
    for ballots in [Vec::from_iter(by_edits), Vec::from_iter(by_stints)] {
        let all: f32 = ballots.iter().map(|&(_, vote)| vote).sum();
        ballots.into_iter().for_each(|(file, vote)| *shares.entry(file).or_default() += vote / all);
    }
    let overlap = |turns: &[RowId]| edited(catalog, turns).iter().filter_map(|file| shares.get(file)).sum::<f32>();
    let sessions: HashSet<_> = voted.iter().map(|it| it.session).collect();
    let overlaps: HashMap<_, _> =
        sessions.into_iter().map(|it| (it, overlap(&catalog.sessions[it as usize].turns))).collect();

    let all: f32 = voted.iter().map(|it| it.votes).sum();
    let promise = |it: &Voted| (it.votes / all + 0.005) * (overlap(it.turns) + overlaps[&it.session] + 0.2);
    let mut ranked: Vec<_> = voted.iter().map(|it| (promise(it), it)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let stint = |&(_, it): &(f32, &Voted)| {
        let (first, at) = (it.turns[0], it.turns.partition_point(|&id| id < it.best));
        let near = &it.turns[at.saturating_sub(REACH).max(1)..it.turns.len().min(at + REACH)];
        let closeness = |id| findings.closeness(id).filter(|_| row(id).is_coding_talk());
        Stint {
            turns: [first].iter().chain(near).map(|&id| (row(id).seq, closeness(id))).collect(),
            best: row(it.best).seq,
            share: it.votes / all,
            overlap: overlaps[&it.session],
            talk: findings.matches.of_talk(it.session),
        }
    };
    ranked.iter().take(READ).map(stint).collect()
}

fn voted<'a>(findings: &Findings<'a>, votes: &[(RowId, f32)]) -> Vec<Voted<'a>> {
    let catalog = findings.catalog;
    let is_a_request = |id: &RowId| {
        let row = &catalog.rows[*id as usize];
        matches!(row.role, Role::User | Role::System) && row.bytes > REQUEST_BYTES
    };
    let (mut stints, mut places) = (Vec::new(), HashMap::default());
    for (id, vote, session) in votes.iter().filter_map(|&(id, vote)| Some((id, vote, findings.session_of(id)?))) {
        let (turns, at) = (&catalog.sessions[session as usize].turns, catalog.around(id).0.len());
        let start = turns[..=at].iter().rposition(is_a_request).unwrap_or(0);
        let place = *places.entry(turns[start]).or_insert_with(|| {
            let end = at + 1 + turns[at + 1..].iter().take_while(|it| !is_a_request(it)).count();
            stints.push(Voted { session, turns: &turns[start..end], best: id, votes: 0.0 });
            stints.len() - 1
        });
        stints[place].votes += vote;
    }
    stints
}

/// In order, so that sums over them are the same each time.
fn edited(catalog: &Catalog, turns: &[RowId]) -> BTreeSet<Digest> {
    turns.iter().map(|&id| catalog.rows[id as usize].edited).filter(|&file| file != Digest::NONE).collect()
}
