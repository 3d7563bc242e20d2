//! Which clauses are worth keeping, and as what kind of fact.

use std::sync::LazyLock;

use annals_schemas::{FactKind, phrase};

use super::linear::{Features, Linear, probability};
use crate::Message;
use crate::english::grammar::{opening, subject_and_verb};
use crate::english::{Tag, Word, ordinal};
use crate::gate::Mood;
use crate::resolve::{Candidate, Footing, Whom};

/// The first column is a clause's worth, and the others are for [`KINDS`].
static WEIGHTS: LazyLock<Linear<6>> = LazyLock::new(|| Linear::parse(include_str!("weights/chooser.tsv")));
const KINDS: [FactKind; 5] =
    [FactKind::State, FactKind::Event, FactKind::Plan, FactKind::Instruction, FactKind::Decision];

/// How likely a clause must be to be worth keeping. A trifle that someone says of themselves is still true of them,
/// whereas a remark, a wish or an order that is kept in error misleads.
const IF_PERSONAL: f32 = 0.13;
const IF_IMPERSONAL: f32 = 0.24;
const IF_INTENDED: f32 = 0.33;
const IF_WE: f32 = 0.44;
const IF_OTHER: f32 = 0.45;
/// People tell one another their news, and at any length tell an assistant their task. In a project, nearly all is the task.
const AMONG_PEOPLE: f32 = 0.38;
const WITH_A_TASK: f32 = 1.8;
const BRIEF_BYTES: usize = 160;
const IN_A_PROJECT: f32 = 0.72;
/// Asking FLAN-T5 is the dearest step, so a clause needs this much, unless it is all that someone says of themselves.
const FOR_A_SLOT: f32 = 0.3;
const FOR_A_PROJECTS_SLOT: f32 = 0.45;
/// A statement is an instruction only with one of these.
const OF_A_RULE: &str = "i me my we our you must never always only no not n't every all needs";
/// Words that only thank or greet, in the languages that most people write.
const COURTESIES: &str = "gracias hola vale danke hallo tschüss merci bonjour salut grazie ciao obrigado obrigada olá \
    bedankt dank tack takk kiitos dziękuję teşekkürler спасибо привет 谢谢 你好 ありがとう ありがとうございます 감사합니다 شكرا";

#[derive(Debug, Clone, Copy)]
pub(super) struct Choice {
    /// The probability that it is worth keeping.
    pub worth: f32,
    pub kind: FactKind,
}

impl Choice {
    /// `vector` is that of the candidate's text.
    pub fn of(candidate: &Candidate, vector: &[f32]) -> Self {
        let [worth, kinds @ ..] = WEIGHTS.odds(&features(candidate, vector));
        let fits = |kind: &FactKind| match candidate.clause.mood {
            Mood::Order => matches!(kind, FactKind::Instruction | FactKind::Decision),
            Mood::Intended => *kind != FactKind::Event,
            Mood::Firm if *kind == FactKind::Instruction => candidate.clause.words.iter().any(|it| it.is(OF_A_RULE)),
            _ => true,
        };
        let chances = KINDS.into_iter().zip(kinds.map(f32::exp));
        let fitting = chances.clone().filter(|(kind, _)| fits(kind));
        // A request may give away something worth knowing, and still be no standing order.
        let share = fitting.clone().map(|(_, it)| it).sum::<f32>() / chances.map(|(_, it)| it).sum::<f32>();
        let best = fitting.max_by(|a, b| a.1.total_cmp(&b.1));
        let kind =
            best.map(|(kind, _)| kind).filter(|&kind| kind != FactKind::Event || !is_a_tally(&candidate.clause.words));
        Self { worth: probability(worth) * share, kind: kind.unwrap_or(FactKind::State) }
    }

    /// The models cannot read another language, so all of it is kept that is more than a courtesy.
    pub fn of_foreign(candidate: &Candidate) -> Self {
        let words = &candidate.clause.words;
        let is_a_courtesy = words.len() < 8 && words.iter().any(|word| word.is(COURTESIES));
        Self { worth: if is_a_courtesy { 0.0 } else { 0.5 }, kind: FactKind::State }
    }

    /// Whether the built-in predicates are asked of it.
    pub fn may_fill_a_slot(self, candidate: &Candidate, message: &Message) -> bool {
        let is_alone = message.candidates.len() <= 2 && candidate.clause.words.len() <= 8;
        self.worth >= if message.episode().wing.is_some() { FOR_A_PROJECTS_SLOT } else { FOR_A_SLOT }
            || is_alone && Whom::of(&candidate.clause.words) == (Whom::Speaker { is_plural: false })
    }

    /// Whether the candidate is kept. One that leans on another is held to the bar for whom that is about.
    pub fn is_kept(self, candidate: &Candidate, message: &Message) -> bool {
        let root = message.root_of(candidate);
        let words = &root.clause.words;
        let is_past = subject_and_verb(words).is_some_and(|(_, verb)| words[verb].tag == Tag::Past);
        let needed = match (candidate.clause.mood, Whom::of(words)) {
            _ if candidate.clause.words.iter().any(is_an_identifier) && candidate.clause.mood != Mood::Order => {
                IF_PERSONAL
            }
            _ if root.asked.is_some() => IF_OTHER,
            (Mood::Order, _)
                if candidate.clause.words.iter().any(|word| word.is("never always ever"))
                    || opening(words, "from now on").is_some() =>
            {
                IF_PERSONAL
            }
            // What "we" have or do now is often only how the work stands.
            (Mood::Firm, Whom::Speaker { is_plural: true }) if !is_past => IF_WE,
            (Mood::Firm, Whom::Thing) => IF_IMPERSONAL,
            (Mood::Firm, _) => IF_PERSONAL,
            (Mood::Intended, _) => IF_INTENDED,
            _ => IF_OTHER,
        };
        let episode = message.episode();
        let is_among_people = episode.speaker.is_some() && message.before().iter().all(|turn| turn.speaker.is_some());
        let needed = match episode.wing {
            _ if is_among_people && candidate.clause.mood == Mood::Order => IF_OTHER.min(2.0 * needed),
            _ if is_among_people => {
                if needed < IF_OTHER {
                    needed * AMONG_PEOPLE
                } else {
                    needed
                }
            }
            _ if candidate.clause.mood == Mood::Foreign => needed.min(IF_OTHER),
            Some(_) if candidate.clause.mood == Mood::Order && needed < IF_OTHER => IF_INTENDED,
            Some(_) => needed.max(IN_A_PROJECT),
            None if episode.text.len() > BRIEF_BYTES => (needed * WITH_A_TASK).min(IF_OTHER),
            None => needed,
        };
        self.worth >= needed && candidate.footing != Footing::Unclear
    }
}

/// An address, or a code such as `TW-408217`.
fn is_an_identifier(word: &Word) -> bool {
    let digits = word.text.chars().filter(char::is_ascii_digit).count();
    word.text.contains('@') && word.text.contains('.')
        || digits >= 4 && word.text.starts_with(|c: char| c.is_ascii_uppercase())
}

/// Whether a clause gives a count so far. That is a state, which a later count replaces, however it is told.
fn is_a_tally(words: &[Word]) -> bool {
    let Some((_, verb)) = subject_and_verb(words) else { return false };
    let is_a_count = |at: usize| {
        let is_a_date = words[at - 1].is("in on since the around at") || phrase::is_month(&words[at - 1].lower);
        let is_a_length = words[at + 1..].iter().take(2).any(|it| it.is("ago"));
        words[at].tag == Tag::Number && !is_a_date && !is_a_length
            || words[at - 1].is("my our") && ordinal(&words[at].lower).is_some()
    };
    let is_perfect = words[verb].is("'ve have has");
    let is_running = words.iter().any(|word| word.is("far total already reached hit passed tally"))
        || words.iter().any(|it| ordinal(&it.lower).is_some()) && words[verb].is("finished completed");
    (is_perfect || is_running) && (verb + 1..words.len()).any(is_a_count)
}

pub(super) fn features(candidate: &Candidate, vector: &[f32]) -> Features {
    let (clause, mut features) = (&candidate.clause, Features::default());
    let words = &clause.words;
    vector.iter().enumerate().for_each(|(dimension, &value)| features.add(format!("v{dimension}"), value));
    let whom = match Whom::of(words) {
        Whom::Speaker { is_plural: false } => "i",
        Whom::Speaker { is_plural: true } => "we",
        Whom::Possession { .. } => "possession",
        Whom::Relation(_) => "relation",
        Whom::Named(_) => "name",
        Whom::Thing => "thing",
    };
    let verb = subject_and_verb(words).map(|(_, verb)| &words[verb]);
    features.add(format!("{:?} {whom}", clause.mood), true);
    features.add(format!("{:?} {whom}", verb.map(|verb| verb.tag)), true);
    features.add("leans", candidate.footing != Footing::Alone);
    features.add("answers", candidate.asked.is_some());

    let count = |tag| words.iter().filter(|word| word.tag == tag).count();
    features.count("words", words.len());
    for tag in [Tag::Name, Tag::Number, Tag::Noun, Tag::Plural, Tag::Adjective, Tag::Past, Tag::Participle, Tag::Modal]
    {
        features.count(&format!("{tag:?}"), count(tag));
    }
    let lower: Vec<_> = words.iter().map(|word| &*word.lower).collect();
    features.add("dated", !phrase::phrases(&lower).is_empty());
    features.add_terms([words.as_slice()]);
    features
}
