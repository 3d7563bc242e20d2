//! Which remarks to a coding agent lay down a rule, and whether that is an instruction or a decision.
//!
//! It goes by a remark's form. What it is about tells little, and so MiniLM's vector is left out.

use std::sync::LazyLock;

use annals_schemas::FactKind;

use super::linear::{Features, Linear, probability};
use crate::remark::Remark;
use crate::{Message, Proposal};

/// Whether a remark is a rule, and whether a rule is an instruction.
static WEIGHTS: LazyLock<Linear<2>> = LazyLock::new(|| Linear::parse(include_str!("weights/rules.tsv")));

/// How likely a rule must be. `facts/fit/rules.py` scores the same figure.
const LIKELY: f32 = 0.47;
/// Only an instruction can stand unconfirmed, so a doubtful rule is taken for one.
const AN_INSTRUCTION: f32 = 0.4;
/// Words that do the same job in a remark. Each alone is too rare to learn.
const FAMILIES: [(&str, &str); 18] = [
    ("duty", "should must ought need needs supposed"),
    ("wish", "want prefer rather like ideally 'd"),
    ("denial", "not n't no never without nothing"),
    (
        "extent",
        "always never every all any each only everywhere wherever whenever regardless completely entirely anymore just",
    ),
    ("contrast", "instead rather but"),
    ("reason", "because since so as why given"),
    ("condition", "if when unless then otherwise"),
    ("we", "we us our let"),
    ("you", "you your"),
    ("i", "i my me"),
    ("inquiry", "check look review explain show tell see investigate summary summarize understand find verify test"),
    ("trouble", "error errors fail fails failing failed bug issue problem wrong broken still missing"),
    ("past", "was were did had got just"),
    (
        "design",
        "default keep store use using call called rename remove drop separate configurable flag setting option limit scope scoped",
    ),
    ("reviewer", "consider however this which may could"),
    ("doubt", "think feel guess maybe perhaps wonder wondering"),
    ("pointing", "this that it these those here there"),
    ("git", "commit push pr branch merge rebase"),
];
const FEW_WORDS: usize = 6;
const LONG_PROMPT_BYTES: usize = 600;
const MANY_REMARKS: usize = 5;

/// The remarks that are rules, each with its proposal.
pub(super) fn choose(message: &Message) -> Vec<(&Remark, Proposal)> {
    let proposal = |remark: &Remark| {
        let [rule, instruction] = WEIGHTS.odds(&features(remark, message)).map(probability);
        let [rule, instruction] = if remark.is_outright() { [1.0; 2] } else { [rule, instruction] };
        let rule = if remark.revokes() { 1.0 } else { rule };
        let kind = if instruction >= AN_INSTRUCTION { FactKind::Instruction } else { FactKind::Decision };
        (rule >= LIKELY).then(|| Proposal::sentence(kind, message.words_of_remark(remark)).confidence(rule))
    };
    message.remarks.iter().filter_map(|remark| Some((remark, proposal(remark)?))).collect()
}

pub(super) fn features(remark: &Remark, message: &Message) -> Features {
    let (Remark { said, words, .. }, mut features) = (remark, Features::default());
    features.add_terms([said, words].map(Vec::as_slice));
    for (family, members) in FAMILIES {
        features.add(format!("f {family}"), said.iter().any(|word| word.is(members)));
    }
    features.add(format!("w opens {}", words[0].lower), 1.5);
    features.add(format!("f opens {:?}", words[0].tag), true);
    features.count("words", words.len());
    features.add("short", words.len() < FEW_WORDS);
    features.add("asked", said.last().is_some_and(|last| last.is("?")));
    features.add("leans", remark.topic.is_some());
    // Reviewers and programs write in full sentences, and at length.
    features.add("capital", said[0].text.starts_with(char::is_uppercase));
    features.add("full stop", said.last().is_some_and(|last| last.is(".")));
    features.add("long prompt", message.episode().text.len() > LONG_PROMPT_BYTES);
    features.add("many remarks", message.remarks.len() > MANY_REMARKS);
    features.add("later", message.remarks.first().is_some_and(|first| first.span != remark.span));
    features
}
