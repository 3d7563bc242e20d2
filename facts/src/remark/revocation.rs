//! Remarks that plainly take a rule back: "Stop adding changelog entries", "We moved off pnpm".

use std::collections::BTreeSet;

use crate::english::grammar::opening;
use crate::english::{Word, content_stems, split};

/// What may come before the words that revoke.
const LEADS: &str = "user : you we can should 've have has had just now please also";
/// Openings that name a rule, whichever side it took.
const FORGETTING: &str = "forget the rule, forget my rule, forget that rule, drop the rule about, scrap the rule about, \
    forget what i said about, forget what user said about";
/// Openings that name something which is no longer to be done, or used.
const STOPPING: &str = "stop, stopped, quit";
const CEASING: &str = "no longer, no more";
const LEAVING: &str = "moved off, moved away from, moved from, migrated off, migrated away from, migrated from, \
    switched away from, switched from";
/// The matter ends before one of these.
const ENDS: &str = ", ; ( - – — because since so";
/// After one of these, a rule no longer says what is to be done, but when, or what is not.
const TURNS: &str = "not n't no never stop avoid without instead rather before after when whenever if unless until";
/// These say nothing of a matter.
const FRAMING: &str = "use using need needs want always never not n't any anymore longer please";

/// What a remark takes back.
pub(crate) struct Revocation {
    matter: BTreeSet<String>,
    names_a_rule: bool,
}

impl Revocation {
    pub fn of(words: &[Word]) -> Option<Self> {
        let words = &words[words.iter().take_while(|word| word.is(LEADS)).count()..];
        let words = up_to(words, ENDS);
        let after = |openings| opening(words, openings).map(|length| &words[length..]);
        // "Stop the server" and "stop running it" are orders for the moment.
        let is_a_habit = |rest: &&[Word]| {
            rest.split_first().is_some_and(|(verb, object)| verb.lower.ends_with("ing") && !stems(object).is_empty())
        };
        let named = after(FORGETTING);
        let matter = named
            .or_else(|| after(STOPPING).filter(is_a_habit))
            .or_else(|| after(CEASING))
            .or_else(|| after("do n't, do not").filter(|rest| rest.iter().any(|word| word.is("anymore"))))
            .or_else(|| after(LEAVING).map(|rest| up_to(rest, "to and last")))?;
        Some(Self { matter: stems(matter), names_a_rule: named.is_some() }).filter(|it| !it.matter.is_empty())
    }

    /// Whether all that it names is in `rule`, and is what that asks for.
    fn revokes(&self, rule: &[Word]) -> bool {
        let rule = up_to(rule, "( because since reason");
        let asked = if self.names_a_rule { rule } else { up_to(rule, TURNS) };
        self.matter.is_subset(&stems(rule)) && !self.matter.is_disjoint(&stems(asked))
    }
}

/// Whether the later of two rules takes the earlier back.
pub(crate) fn is_revocation(texts: &[String; 2]) -> bool {
    let [earlier, later] = texts.each_ref().map(|text| split(text, 0..text.len()));
    Revocation::of(&earlier).is_none() && Revocation::of(&later).is_some_and(|it| it.revokes(&earlier))
}

fn up_to<'a>(words: &'a [Word], ends: &str) -> &'a [Word] {
    &words[..words.iter().position(|word| word.is(ends)).unwrap_or(words.len())]
}

fn stems(words: &[Word]) -> BTreeSet<String> {
    words.iter().filter(|word| !word.is(FRAMING)).flat_map(|word| content_stems(&word.lower)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_rule_asks_for_is_taken_back() {
        for (is_revoked, earlier, later) in [
            (true, "Always add a changelog entry", "You can stop adding changelog entries, a bot writes them"),
            (true, "Always add a changelog entry", "Don't add changelog entries anymore"),
            (true, "Never push to main", "Forget the rule about pushing to main"),
            (true, "Always use poetry, never pip", "We switched from poetry to uv"),
            (true, "Always use pnpm in this repo", "We no longer use pnpm"),
            (false, "Always use poetry, never pip", "Stop using pip"),
            (false, "Never push to main", "Stop pushing to main"),
            (false, "Always run the linter before committing code", "Stop committing code"),
            (false, "Always run the linter", "Stop running it"),
            (false, "Always run the tests before a commit", "Stop running the tests after each edit"),
            (false, "We moved off pnpm", "We no longer use pnpm"),
        ] {
            assert_eq!(is_revocation(&[earlier, later].map(str::to_owned)), is_revoked, "{earlier}, then {later}");
        }
    }
}
