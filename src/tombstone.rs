//! What tombstones do to the events before them. The log, the fact graph and the next `forget` all go by this.

use annals_facts::english::content_stems;
use annals_schemas::name::{normal, same};
use annals_schemas::{
    Assertion, Change, EpisodeId, Extraction, FactKind, Metadata, Revision, Rewording, Seq, Tombstone, UserId,
};
use foldhash::{HashMap, HashSet};

/// What a superseded revision says once its text is erased. It stays, because later events name it.
pub(crate) const ERASED_TEXT: &str = "[forgotten]";

/// Any number of one user's tombstones.
#[derive(Default)]
pub(crate) struct Eraser {
    /// Each forgotten episode's last tombstone.
    episodes: HashMap<EpisodeId, Seq>,
    events: HashSet<Seq>,
    /// Extractions, each with the tombstone that keeps it, and the kinds that this keeps besides attributes.
    kept: HashMap<(Seq, Seq), Vec<FactKind>>,
    edited: HashSet<EpisodeId>,
    /// The two revisions between which each shortened episode has nothing left.
    shortened: HashMap<EpisodeId, (Seq, Seq)>,
    /// By extraction, in the order of their tombstones.
    reworded: HashMap<Seq, Vec<Rewording>>,
    salt: String,
    hashes: HashSet<String>,
}

impl Eraser {
    /// Adds the tombstone at `seq`, which must be later than those added before.
    pub fn add(&mut self, seq: Seq, tombstone: &Tombstone) {
        self.episodes.extend(tombstone.episodes.iter().map(|&(id, _)| (id, seq)));
        self.events.extend(&tombstone.events);
        for &(id, first, later) in &tombstone.shortened {
            let ends = self.shortened.entry(id).or_insert((first, later));
            ends.1 = ends.1.max(later);
        }
        self.kept.extend(tombstone.kept.iter().map(|&extraction| ((extraction, seq), tombstone.kept_kinds.clone())));
        tombstone.reworded.iter().for_each(|it| self.reworded.entry(it.extraction).or_default().push(it.clone()));
        if !tombstone.edited.is_empty() {
            self.edited.extend(&tombstone.edited);
            self.salt.clone_from(&tombstone.keys.salt);
            self.hashes.extend(tombstone.keys.hashes.iter().cloned());
        }
    }

    /// What is left of the event at `seq`, if anything.
    pub fn apply(&self, seq: Seq, mut change: Change) -> Option<Change> {
        let forgotten_by = change.episode().and_then(|id| self.episodes.get(&id)).filter(|&&tombstone| seq < tombstone);
        let kept_kinds = match forgotten_by {
            Some(&tombstone) => Some(self.kept.get(&(seq, tombstone))?),
            None => None,
        };
        if let Some(&(first, later)) = change.episode().and_then(|id| self.shortened.get(&id)) {
            match &mut change {
                Change::Episode(_) | Change::Withdrawal(_) if first < seq && seq < later => return None,
                Change::Episode(revision) if seq == later => revision.replaces = Some(first),
                _ => {}
            }
        }
        if self.events.contains(&seq) {
            let Change::Episode(Revision { episode, embedding, .. }) = &mut change else { return None };
            (episode.text, episode.metadata, *embedding) = (ERASED_TEXT.to_owned(), Metadata::new(), None);
        }
        if let Change::Extraction(extraction) = &mut change {
            if let Some(kinds) = kept_kinds {
                extraction.is_kept = true;
                extraction.assertions.retain(|it| it.kind.is_attribute() || kinds.contains(&it.kind));
                extraction.assertions.iter_mut().for_each(|it| (it.quote, it.draws_on) = (None, Vec::new()));
            }
            self.take_readings(extraction);
            for rewording in self.reworded.get(&seq).filter(|_| extraction.is_kept).into_iter().flatten() {
                reword(extraction, rewording);
                self.take_readings(extraction);
            }
            // Any other extraction stays though it is empty, since it says that its episode was read.
            if extraction.is_kept && extraction.assertions.is_empty() {
                return None;
            }
        }
        Some(change)
    }

    fn take_readings(&self, Extraction { episode, assertions, .. }: &mut Extraction) {
        if self.edited.contains(episode) {
            assertions.retain(|it| !self.hashes.contains(&Reading::of(*episode, it).hash(&self.salt)));
        }
    }

    /// Whether [`apply`](Self::apply) may change the event at `seq`, which concerns `episode`.
    pub fn reaches(&self, seq: Seq, episode: Option<EpisodeId>) -> bool {
        let is_named =
            |id| self.episodes.contains_key(&id) || self.edited.contains(&id) || self.shortened.contains_key(&id);
        self.events.contains(&seq) || self.reworded.contains_key(&seq) || episode.is_some_and(is_named)
    }
}

fn reword(extraction: &mut Extraction, rewording: &Rewording) {
    let present = HashSet::from_iter(extraction.assertions.iter().map(|it| rewording_key(extraction.episode, it)));
    let replacing = rewording.assertions.iter().filter(|(old, _)| present.contains(old));
    (extraction.assertions, extraction.is_pseudonymised) = (replacing.map(|(_, new)| new.clone()).collect(), true);
}

/// What a [`Rewording`] calls the assertion that it replaces. It is in no file once the scrub is done.
pub(crate) fn rewording_key(episode: EpisodeId, assertion: &Assertion) -> String {
    Reading::of(episode, assertion).hash("")
}

/// An assertion as read in one episode, in a form that reading the episode again would give again.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reading {
    pub episode: EpisodeId,
    pub claim: String,
}

impl Reading {
    pub fn of(episode: EpisodeId, assertion: &Assertion) -> Self {
        let Assertion { subject, predicate, object, qualifier, wing, stance, text, .. } = assertion;
        if let Some(text) = text {
            return Self { episode, claim: normal(text) };
        }
        // "We" is the user in no wing and the project in one, so relabelling changes it, as it does the wing.
        let is_we = wing.as_deref().into_iter().chain([Assertion::USER]).any(|name| same(name, subject));
        let (subject, qualifier) = (if is_we { "" } else { subject }, qualifier.as_deref().unwrap_or_default());
        let names = [subject, &Assertion::predicate_named(predicate), object, qualifier].map(normal).join("\0");
        Self { episode, claim: format!("{names}\0{}", *stance as u8) }
    }

    /// Whatever is read in `episode` with one of this assertion's telling words, under any kind or predicate.
    pub fn of_each_word(episode: EpisodeId, assertion: &Assertion) -> impl Iterator<Item = Self> + use<> {
        let subject = content_stems(&assertion.subject);
        let stems = content_stems(assertion.text.as_ref().unwrap_or(&assertion.object)).into_iter();
        stems.filter(move |stem| !subject.contains(stem)).map(move |stem| Self { episode, claim: format!("\0{stem}") })
    }

    /// Forgotten together with any single word, so that one lookup tells whether there are such.
    pub fn of_any_word(episode: EpisodeId) -> Self {
        Self { episode, claim: "\0".into() }
    }

    /// What stands for it once it is forgotten. No guess at its words can be checked without the episode's random id.
    pub fn hash(&self, salt: &str) -> String {
        hash(salt, &format!("reading\0{}\0{}", self.episode, self.claim))
    }
}

/// What stands for a user who was forgotten whole.
pub(crate) fn user_hash(user: &UserId, salt: &str) -> String {
    hash(salt, &format!("user\0{user}"))
}

/// The recipe is part of the store's format.
fn hash(salt: &str, text: &str) -> String {
    blake3::keyed_hash(&blake3::derive_key("annals tombstone", salt.as_bytes()), text.as_bytes()).to_hex()[..32]
        .to_owned()
}
