//! The local extractor's work, once its models are loaded.

use annals_infer::{Hub, LocalEmbedder, Result, T5};
use annals_schemas::FactKind;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::Serialize;

use super::chooser::{self, Choice};
use super::comparer;
use super::linear::Features;
use super::rules;
use super::slots::{self, Router};
use super::vectors::{Vector, cosine, embed};
use crate::gate::Mood;
use crate::resolve::{Candidate, Sentence};
use crate::{Message, Pair, Proposal, Verdict, Vocabulary};

/// The vectors of this many facts are kept, since each is compared again and again.
const KEPT_VECTORS: usize = 20_000;

/// FLAN-T5 and MiniLM. They work in the ambient rayon pool.
pub struct Models {
    t5: T5,
    embedder: LocalEmbedder,
    router: Router,
    vectors: Mutex<HashMap<blake3::Hash, Vector>>,
}

impl Models {
    /// Loads the two models of these names.
    pub fn load(hub: &Hub, t5: &str, embedder: &str, vocabulary: &Vocabulary) -> Result<Self> {
        let (t5, embedder) = (T5::load(hub, t5)?, LocalEmbedder::load(hub, embedder)?);
        Ok(Self { t5, router: Router::new(&embedder, vocabulary)?, embedder, vectors: Mutex::default() })
    }

    pub(super) fn extract(&self, message: &Message) -> Result<Vec<Proposal>> {
        let (rules, mut proposals): (Vec<_>, Vec<_>) = rules::choose(message).into_iter().unzip();
        let mut passages = Vec::new();
        for (candidate, vector) in self.read(message)? {
            let choice = vector.map_or_else(|| Choice::of_foreign(candidate), |it| Choice::of(candidate, &it));
            tracing::trace!(clause = candidate.text(), ?choice, ?candidate.footing);
            // In a coding session, what happened or is planned is only how the work stands.
            let is_left_out = message.is_to_a_coding_agent()
                && (choice.kind != FactKind::State
                    || rules.iter().any(|rule| rule.quote.contains(&candidate.clause.span.start)));
            if choice.is_kept(candidate, message) && !is_left_out {
                proposals.push(Proposal::sentence(choice.kind, message.words_of(candidate)).confidence(choice.worth));
            }
            passages.extend(slots::passages(message, candidate, choice.may_fill_a_slot(candidate, message)));
        }
        proposals.extend(self.slots().read(&passages, message)?);
        Ok(proposals)
    }

    pub(super) fn compare(&self, pairs: &[Pair]) -> Result<Vec<Verdict>> {
        comparer::compare(&self.t5, &self.with_cosines(pairs)?)
    }

    fn slots(&self) -> slots::Reader<'_> {
        slots::Reader { t5: &self.t5, embedder: &self.embedder, router: &self.router }
    }

    /// Each claim of a message, with its vector if it is in English.
    fn read<'a>(&self, message: &'a Message) -> Result<Vec<(&'a Candidate, Option<Vector>)>> {
        let claims = || message.candidates.iter().filter(|it| it.clause.is_a_claim());
        let is_english = |candidate: &&Candidate| candidate.clause.mood != Mood::Foreign;
        let texts: Vec<_> = claims().filter(is_english).map(Candidate::text).collect();
        let mut vectors = embed(&self.embedder, texts.iter().map(String::as_str))?.into_iter();
        Ok(claims().map(|candidate| (candidate, is_english(&candidate).then(|| vectors.next()).flatten())).collect())
    }

    fn with_cosines<'a>(&self, pairs: &'a [Pair]) -> Result<Vec<(&'a Pair, f32)>> {
        let (mut vectors, key) = (self.vectors.lock(), |text: &str| blake3::hash(text.as_bytes()));
        if vectors.len() > KEPT_VECTORS {
            vectors.clear();
        }
        let texts = pairs.iter().flat_map(|pair| &pair.texts).map(String::as_str);
        let new: std::collections::BTreeSet<_> = texts.filter(|text| !vectors.contains_key(&key(text))).collect();
        vectors.extend(new.iter().map(|text| key(text)).zip(embed(&self.embedder, new.iter().copied())?));
        Ok(pairs
            .iter()
            .map(|pair| (pair, cosine(&vectors[&key(&pair.texts[0])], &vectors[&key(&pair.texts[1])])))
            .collect())
    }
}

/// What `facts/fit` is told of a clause.
#[derive(Serialize)]
pub struct ClauseSignals {
    words: String,
    /// It as a fact, without what it leans on.
    text: String,
    kind: FactKind,
    features: Features,
}

/// What the weights are fitted to.
impl Models {
    /// The chooser's features for each English claim.
    pub fn clause_signals(&self, message: &Message) -> Result<Vec<ClauseSignals>> {
        let signals = |(candidate, vector): (&Candidate, Option<Vector>)| {
            let vector = vector?;
            let kind = Choice::of(candidate, &vector).kind;
            let text = Sentence::of(&[candidate], kind, message.episode()).text;
            let features = chooser::features(candidate, &vector);
            Some(ClauseSignals { words: message.words_of(candidate).to_owned(), text, kind, features })
        };
        Ok(self.read(message)?.into_iter().filter_map(signals).collect())
    }

    /// The words and the features of each remark to a coding agent.
    pub fn remark_signals(message: &Message) -> Vec<(&str, Features)> {
        message.remarks.iter().map(|it| (message.words_of_remark(it), rules::features(it, message))).collect()
    }

    /// The comparer's features, if it would consider the pair.
    pub fn pair_signals(&self, texts: [String; 2], kinds: [FactKind; 2]) -> Result<Option<Features>> {
        let pair = [Pair { texts, kinds, apart: Default::default() }];
        let (pair, cosine) = self.with_cosines(&pair)?[0];
        if cosine < comparer::RELATED || !pair.can_end() {
            return Ok(None);
        }
        let mut asked = [(pair, comparer::features::of_words(pair, &comparer::Parts::of_pair(pair), cosine))];
        comparer::features::add_answers(&self.t5, &mut asked)?;
        let [(_, features)] = asked;
        Ok(Some(features))
    }

    /// The predicate, the value and the features of each attribute that FLAN-T5 finds, whether or not it is believed.
    pub fn slot_signals(&self, message: &Message) -> Result<Vec<(String, String, Features)>> {
        let passages: Vec<_> = message.candidates.iter().flat_map(|it| slots::passages(message, it, true)).collect();
        self.slots().signals(&passages, message)
    }
}
