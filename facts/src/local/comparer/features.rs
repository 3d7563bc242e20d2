//! What speaks for or against one fact's replacing another.

use std::collections::BTreeSet;

use annals_infer::{Choice, Question, Result, T5};

use super::parts::{Figure, Parts};
use crate::Pair;
use crate::english::{Tag, Word};
use crate::local::linear::{Features, odds};

/// FLAN-T5 reads this much of a text.
const PROMPT_BYTES: usize = 400;
const QUESTIONS: [&str; 4] = ["t5 contradicted", "t5 contradicts", "t5 compatible", "t5 same matter"];

/// The features that need no FLAN-T5.
pub(in crate::local) fn of_words(pair: &Pair, [earlier, later]: &[Parts; 2], cosine: f32) -> Features {
    let mut features = Features::default();
    let shared = earlier.stems.intersection(&later.stems).count();
    features.add("cosine", 3.0 * (cosine - 0.7));
    features.count("shared", shared);
    features.count("only earlier", earlier.stems.len() - shared);
    features.count("only later", later.stems.len() - shared);
    features.add(format!("from {}", pair.kinds[0]), true);
    features.add(format!("{} to {}", pair.kinds[0], pair.kinds[1]), true);
    features.add("same verb", earlier.verb() == later.verb());
    features.add("same subject", earlier.has_subject_of(later));
    features.add("denied", earlier.is_denied() != later.is_denied());

    let figures = contrast(&earlier.quantities(), &later.quantities());
    features.add(format!("figures {figures}"), true);
    features.add(format!("figures {figures}, cosine"), 3.0 * (cosine - 0.7));
    features.add(format!("names {}", contrast(&earlier.names, &later.names)), true);
    features.add(format!("dates {}", contrast(&earlier.dates, &later.dates)), true);
    add_changed_figure(&mut features, earlier, later);

    let (old, new) = (earlier.phrases(), later.phrases());
    features.add("same phrase", !old.is_disjoint(&new));
    features.add("other phrase", old.difference(&new).any(|(noun, _)| new.difference(&old).any(|(it, _)| it == noun)));
    features.add("earlier noun kept", earlier.first_noun().is_some_and(|it| later.stems.contains(&it)));
    features.add("later noun known", later.first_noun().is_some_and(|it| earlier.stems.contains(&it)));

    for (side, own, other) in [("earlier", earlier, later), ("later", later, earlier)] {
        let is_own = |word: &&Word| {
            word.tag != Tag::Name && word.tag != Tag::Number && other.words.iter().all(|it| it.lower != word.lower)
        };
        let words: BTreeSet<_> = own.words.iter().filter(is_own).map(|word| &word.lower).collect();
        words.into_iter().for_each(|word| features.add(format!("w {side} {word}"), true));
    }
    features
}

/// Whether neither has any, only one has, one has all of the other's, or each has one that the other lacks.
fn contrast(a: &BTreeSet<String>, b: &BTreeSet<String>) -> &'static str {
    match (a.is_empty(), b.is_empty()) {
        (true, true) => "none",
        (true, _) | (_, true) => "one",
        _ if a.is_subset(b) || b.is_subset(a) => "agree",
        _ => "differ",
    }
}

/// Of the two differing figures whose settings are most alike: how alike, and whether they count one thing, upwards.
fn add_changed_figure(features: &mut Features, earlier: &Parts, later: &Parts) {
    let (old, new) = (earlier.quantities(), later.quantities());
    let gone = earlier.figures.iter().filter(|it| !new.contains(&it.quantity));
    let changes = gone.flat_map(|a| later.figures.iter().filter(|it| !old.contains(&it.quantity)).map(move |b| (a, b)));
    let likeness = |(a, b): &(&Figure, &Figure)| a.setting.intersection(&b.setting).count();
    let Some(change @ (a, b)) = changes.max_by_key(likeness) else { return };
    features.count("figure's setting", likeness(&change));
    let is_kept = a.counted.as_ref().is_some_and(|it| later.stems.contains(it));
    let is_new = b.counted.as_ref().is_some_and(|it| !earlier.stems.contains(it));
    let ratio = b.value().zip(a.value()).map(|(new, old)| new / old);
    let has_grown = ratio.is_some_and(|ratio| (1.0..=2.5).contains(&ratio));
    let is_a_goal = later.words.iter().any(|word| word.is("needs wants goal aim aiming target hoping"));
    features.add("figure changed", (is_kept || !is_new && likeness(&change) > 0) && !is_a_goal);
    features.add(
        "tally grew",
        is_kept && !is_new && has_grown && !is_a_goal && !b.is_narrower_than(earlier) && earlier.has_subject_of(later),
    );
    features.add("recounted", a.counted.is_some() && a.counted == b.counted);
    features.add("counted is kept", is_kept);
    features.add("counted is new", is_new);
    features.add("a little more", has_grown);
    features.add("far off", ratio.is_some_and(|ratio| !(0.4..=4.0).contains(&ratio)));
}

/// Adds FLAN-T5's log odds on each pair to its features.
pub(in crate::local) fn add_answers(t5: &T5, pairs: &mut [(&Pair, Features)]) -> Result<()> {
    let questions: Vec<_> = pairs.iter().flat_map(|(pair, _)| questions(pair)).collect();
    let first = |it: Choice| odds(if it.index == 0 { it.probability } else { 1.0 - it.probability });
    let answers: Vec<_> = t5.choose(&questions)?.into_iter().flatten().map(first).collect();
    for ((_, features), answers) in pairs.iter_mut().zip(answers.chunks(QUESTIONS.len())) {
        QUESTIONS.into_iter().zip(answers).for_each(|(name, &answer)| features.add(name, answer));
    }
    Ok(())
}

fn questions(pair: &Pair) -> [Question<'static>; QUESTIONS.len()] {
    let [earlier, later] = pair.texts.each_ref().map(|text| &text[..text.floor_char_boundary(PROMPT_BYTES)]);
    let follows = |premise, claim| Question {
        prompt: format!(
            "{premise}. Based on the paragraph above can we conclude that \"{claim}\"? OPTIONS: - yes - it is not possible to tell - no"
        ),
        answers: vec!["no", "it is not possible to tell"],
    };
    let of_both = |question| Question {
        prompt: format!("{earlier}. {later}. {question} OPTIONS: - yes - no"),
        answers: vec!["yes", "no"],
    };
    [
        follows(later, earlier),
        follows(earlier, later),
        of_both("Can both of these be true at the same time?"),
        of_both("Do these two sentences talk about the same thing?"),
    ]
}
