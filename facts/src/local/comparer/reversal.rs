//! Whether one rule is for the very thing that another is against.
//!
//! Their vectors are then nearly the same, and a model that is asked for a contradiction mostly finds none in two orders.

use std::collections::BTreeSet;

use crate::english::grammar::opening;
use crate::english::{Word, content_stems, split};

/// Each of these turns a rule against its matter.
const AGAINST: &str = "not n't no never stop avoid remove drop scrap disable disabled off";
/// These are in any rule, and say nothing of its matter.
const FRAMING: &str = "should must need needs want wants let use using keep add enable enabled always please anymore \
    longer any all again completely entirely actually after do ca wo user";
const REASONS: &str = "because, since, otherwise, reason, ;, (";
const REJECTING: &str = "instead of, rather than, and not, but not";

type Matter = BTreeSet<String>;

/// What a rule is about, which side it takes, and what it names as the thing not to do.
struct Position {
    matter: Matter,
    is_against: bool,
    rejected: Matter,
}

pub(super) fn is_reversal(texts: &[String; 2]) -> bool {
    let [earlier, later] = texts.each_ref().map(|text| Position::of(text));
    if earlier.is_against != later.is_against {
        return !earlier.matter.is_empty() && earlier.matter == later.matter;
    }
    // "Keep the sessions in Redis", then "keep the sessions in Postgres instead of Redis".
    !later.is_against
        && !later.rejected.is_disjoint(&(&earlier.matter - &later.matter))
        && later.rejected.is_subset(&earlier.matter)
        && earlier.matter.is_subset(&(&later.matter | &later.rejected))
}

impl Position {
    fn of(text: &str) -> Self {
        let words = split(text, 0..text.len());
        let rule =
            &words[..(0..words.len()).find(|&at| opening(&words[at..], REASONS).is_some()).unwrap_or(words.len())];
        let rejection = |at: usize| {
            let after_a_comma = (rule[at - 1].is(",") && rule[at].is("not")).then_some(1);
            opening(&rule[at..], REJECTING).or(after_a_comma).map(|length| (&rule[..at], &rule[at + length..]))
        };
        let (main, rejected) = (1..rule.len()).find_map(rejection).unwrap_or((rule, &[]));
        let is_against = main.iter().filter(|word| word.is(AGAINST)).count() % 2 == 1;
        Self { matter: matter(main), is_against, rejected: matter(rejected) }
    }
}

fn matter(words: &[Word]) -> Matter {
    let telling = words.iter().filter(|word| !word.is(AGAINST) && !word.is(FRAMING) && !word.lower.starts_with('\''));
    telling.flat_map(|word| content_stems(&word.lower)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_other_side_of_the_same_matter_is_a_reversal() {
        let cases = [
            (
                true,
                "I want telemetry to be enabled by default",
                "Telemetry should be off by default since it is intrusive",
            ),
            (true, "Add a retry to the upload", "Completely remove the upload retry; it hides failures"),
            (true, "Don't commit the plan files", "Always commit the plan files"),
            (true, "Keep the sessions in Redis", "Keep the sessions in Postgres instead of Redis"),
            (true, "Use npm, not pnpm", "Use pnpm rather than npm"),
            (false, "Use pnpm", "Use pnpm, not npm"),
            (false, "Don't use npm", "Use pnpm instead of npm"),
            (false, "Keep the sessions in Redis", "For the queue use Postgres instead of Redis"),
            (false, "Use Redis", "Use Postgres instead of Redis for the queue"),
            (false, "Log the request id", "Don't log the request body"),
            (false, "Never push to main", "Stop pushing to main"),
            (false, "Keep the cache", "Don't remove the cache"),
        ];
        for (is_reversed, earlier, later) in cases {
            assert_eq!(is_reversal(&[earlier, later].map(str::to_owned)), is_reversed, "{earlier}, then {later}");
        }
    }
}
