//! An episode as an extractor is given it.

use std::ops::Range;

use annals_schemas::{Episode, Role};

use crate::abridge::abridged;
use crate::gate::{self, Joint};
use crate::remark::{self, Remark};
use crate::resolve::{self, Candidate, Footing};

/// The `source` of the episodes that coding agents' transcripts hold.
const CODING_AGENTS: [&str; 3] = ["claude-code", "codex", "gemini"];

/// An episode, the turns before it, and what its speaker claims in it.
#[derive(Debug, Clone)]
pub struct Message {
    episode: Episode,
    before: Vec<Episode>,
    pub(crate) candidates: Vec<Candidate>,
    /// None, unless it [is to a coding agent](Self::is_to_a_coding_agent).
    pub(crate) remarks: Vec<Remark>,
    /// The stretches that are pasted, quoted or made up.
    pub(crate) other_voices: Vec<Range<usize>>,
    /// How many sentences and clauses a limit left out. The middle of an abridged episode counts as one.
    pub(crate) unread: usize,
}

impl Message {
    /// Finds what `episode` claims: not its questions, hypotheticals, quotations or pasted code.
    pub fn new(episode: Episode) -> Self {
        Self::after(Vec::new(), episode)
    }

    /// The same, for an episode that follows the turns `before` it, of which the latest is first.
    ///
    /// Only what a person or the assistant said counts as a turn.
    pub fn after(mut before: Vec<Episode>, mut episode: Episode) -> Self {
        before.retain(|turn| matches!(turn.role, Role::User | Role::Assistant));
        let abridge = |turn: &mut Episode| abridged(&turn.text).map(|ends| turn.text = ends).is_some();
        before.iter_mut().for_each(|turn| _ = abridge(turn));
        let is_abridged = abridge(&mut episode);
        let gate::Parsed { clauses, other_voices, unread } = gate::parse(&episode.text);
        let unread = unread + usize::from(is_abridged);
        let candidates = resolve::candidates(&episode, clauses, &before);
        let mut message = Self { candidates, remarks: Vec::new(), episode, before, other_voices, unread };
        if message.is_to_a_coding_agent() {
            message.remarks = remark::remarks(&message.episode, &message.before);
        }
        message
    }

    /// Whether the user said it to a coding agent, in a project.
    pub(crate) fn is_to_a_coding_agent(&self) -> bool {
        let Episode { role, wing, metadata, .. } = &self.episode;
        let source = metadata.get("source").and_then(|source| source.as_str());
        *role == Role::User && wing.is_some() && source.is_some_and(|source| CODING_AGENTS.contains(&source))
    }

    /// The episode, [`abridged`] if it is very long, as the turns before it are.
    pub fn episode(&self) -> &Episode {
        &self.episode
    }

    /// Up to two turns of its session that came before it, the latest first. Never tool output or a document.
    pub fn before(&self) -> &[Episode] {
        &self.before
    }

    /// The asserted clauses, in order. An attribute whose object is in none of them is refused.
    pub fn clauses(&self) -> impl Iterator<Item = &str> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        for clause in self.candidates.iter().map(|it| &it.clause).filter(|it| !it.asserted.is_empty()) {
            match spans.last_mut() {
                Some(last) if last.contains(&clause.asserted.start) => {}
                Some(last) if clause.joint == Joint::SameSubject && clause.span.start <= last.end + ", and ".len() => {
                    last.end = clause.asserted.end;
                }
                _ => spans.push(clause.asserted.clone()),
            }
        }
        spans.into_iter().map(|span| &self.episode.text[span])
    }

    /// Every clause that may be kept as a [sentence](crate::Proposal::sentence), in order: plans and orders too.
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.candidates.iter().filter(|it| it.clause.is_a_claim()).map(|it| self.words_of(it))
    }

    /// The candidate that this one leans on in the end, or else itself.
    pub(crate) fn root_of<'a>(&'a self, candidate: &'a Candidate) -> &'a Candidate {
        match candidate.footing {
            Footing::LeansOn(index) => self.root_of(&self.candidates[index]),
            _ => candidate,
        }
    }

    pub(crate) fn words_of_remark(&self, remark: &Remark) -> &str {
        &self.episode.text[remark.span.clone()]
    }

    pub(crate) fn words_of(&self, candidate: &Candidate) -> &str {
        &self.episode.text[candidate.clause.span.clone()]
    }
}
