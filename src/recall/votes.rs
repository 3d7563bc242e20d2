//! Which turns of coding sessions match a query. A piece of work is spread over many turns, so they are added up.

use foldhash::HashMap;

use super::findings::Findings;
use super::pool::order;
use crate::projection::catalog::RowId;

/// How many turns vote.
const VOTERS: usize = 300;
/// How fast a vote falls with its turn's match.
const SHARPNESS: f32 = 3.0;
/// What a session's match is made of: its best turn's score, the keywords of its talk, and its turns' votes.
const FOR_SCORE: f32 = 0.4;
const FOR_TALK: f32 = 3.4;
const FOR_VOTES: f32 = 0.35;
/// How far the best session's best turn is put above all other coding turns.
const LEAD: f32 = 0.25;

/// The coding turns among `rows` that match best, each with a vote of up to 1.
pub(super) fn cast(findings: &Findings, rows: impl Iterator<Item = RowId>) -> Vec<(RowId, f32)> {
    let Findings { catalog, matches, cosines, .. } = findings;
    let vote = |row| {
        let keyword = matches.relative(row);
        let meaning = cosines.cosine(row).map_or(keyword, |cosine| cosines.relative_of(cosine));
        (row, (SHARPNESS * (keyword + meaning - 2.0)).exp())
    };
    let is_a_voter =
        |&row: &RowId| catalog.rows[row as usize].is_coding && catalog.rows[row as usize].session.is_some();
    let mut votes: Vec<_> = rows.filter(is_a_voter).map(vote).collect();
    votes.sort_unstable_by(order);
    votes.truncate(VOTERS);
    votes
}

/// What the best turn of each coding session gains, so that those turns come in the order of their sessions' matches.
pub(super) fn gains(findings: &Findings, votes: &[(RowId, f32)], score: impl Fn(RowId) -> f32) -> HashMap<RowId, f32> {
    let mut sessions = HashMap::<u32, ((RowId, f32), f32)>::default();
    for (row, vote, session) in votes.iter().filter_map(|&(row, vote)| Some((row, vote, findings.session_of(row)?))) {
        let scored = (row, score(row));
        let (best, sum) = sessions.entry(session).or_insert((scored, 0.01));
        (*best, *sum) = (std::cmp::min_by(*best, scored, order), *sum + vote);
    }
    let weigh = |(session, ((row, score), votes)): (u32, ((RowId, f32), f32))| {
        (row, score, FOR_SCORE * score + FOR_TALK * findings.matches.of_talk(session) + FOR_VOTES * votes.ln())
    };
    let firsts: Vec<_> = sessions.into_iter().map(weigh).collect();
    let (top_score, top_match) = firsts.iter().fold((f32::MIN, f32::MIN), |top, it| (top.0.max(it.1), top.1.max(it.2)));
    firsts.into_iter().map(|(row, score, own)| (row, (top_score + LEAD + own - top_match - score).max(0.0))).collect()
}
