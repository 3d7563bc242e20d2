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
/// A permission lifts a ban only if it says that it lasts.
const ALLOWING: &str = "you can, you may, we can";
const LASTING: &str = "from now on, going forward, in future";
/// The matter ends before one of these.
const ENDS: &str = ", ; ( - – — because since so";
/// After one of these, a rule no longer says what is to be done, but when, or what is not.
const TURNS: &str = "not n't no never stop avoid without instead rather before after when whenever if unless until";
/// These say nothing of a matter.
const FRAMING: &str = "use using need needs want always never not n't any anymore longer please going forward future";

/// What a remark takes back.
pub(crate) struct Revocation {
    matter: BTreeSet<String>,
    aim: Aim,
}

/// Which rules on a matter are meant.
enum Aim {
    Any,
    Orders,
    Bans,
}

impl Revocation {
    pub fn of(words: &[Word]) -> Option<Self> {
        if let Some(allowed) = allowed(words) {
            return Some(Self { matter: stems(allowed), aim: Aim::Bans }).filter(|it| !it.matter.is_empty());
        }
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
        let aim = if named.is_some() { Aim::Any } else { Aim::Orders };
        Some(Self { matter: stems(matter), aim }).filter(|it| !it.matter.is_empty())
    }

    /// Whether all that it names is in `rule`, and is what that asks for or bans.
    fn revokes(&self, rule: &[Word]) -> bool {
        let rule = up_to(rule, "( because since reason");
        let is_aimed_at = match self.aim {
            Aim::Any => true,
            Aim::Orders => !self.matter.is_disjoint(&stems(up_to(rule, TURNS))),
            Aim::Bans => {
                opening(rule, "never, do n't, do not").is_some()
                    && 2 * self.matter.len() > stems(up_to(rule, ENDS)).len()
            }
        };
        is_aimed_at && self.matter.is_subset(&stems(rule))
    }
}

/// Whether the later of two rules takes the earlier back.
pub(crate) fn is_revocation(texts: &[String; 2]) -> bool {
    let [earlier, later] = texts.each_ref().map(|text| split(text, 0..text.len()));
    Revocation::of(&earlier).is_none() && Revocation::of(&later).is_some_and(|it| it.revokes(&earlier))
}

/// What `words` allow from now on, if anything.
fn allowed(words: &[Word]) -> Option<&[Word]> {
    (0..words.len()).find_map(|at| opening(&words[at..], LASTING))?;
    let words = &words[opening(words, LASTING).unwrap_or(0)..];
    let words = &words[usize::from(words.first()?.is(","))..];
    Some(up_to(&words[opening(words, ALLOWING)?..], ENDS))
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
            (true, "Never push directly to main", "You can push directly to main from now on"),
            (false, "Never push directly to main", "You can push from now on"),
            (false, "Never push directly to main", "You can push directly to main"),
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
