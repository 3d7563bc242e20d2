//! The two ends of a very long text, which are all that rules are run over.

use std::cmp::Ordering;

/// How much is kept of either end.
const END_BYTES: usize = 64 << 10;
const SENTENCE_ENDS: [&str; 5] = ["\n", ". ", "? ", "! ", "。"];

/// The start, the middle and the end of a text that is too long to read whole, cut between sentences if it has any.
pub fn thirds(text: &str) -> Option<[&str; 3]> {
    if text.len() <= 2 * END_BYTES {
        return None;
    }
    let (start, end) = (text.floor_char_boundary(END_BYTES), text.ceil_char_boundary(text.len() - END_BYTES));
    let last = SENTENCE_ENDS.iter().filter_map(|mark| Some(text[..start].rfind(mark)? + mark.len())).max();
    let first = SENTENCE_ENDS.iter().filter_map(|mark| Some(end + text[end..].find(mark)? + mark.len())).min();
    let (start, end) = (last.unwrap_or(start), first.unwrap_or(end));
    Some([&text[..start], &text[start..end], &text[end..]])
}

/// A text without its [middle](thirds), if it has one. A fence or a paste that opens or closes there still does.
pub fn abridged(text: &str) -> Option<String> {
    let [start, middle, end] = thirds(text)?;
    let fences = ["```", "~~~"].into_iter().filter(|fence| count(middle, fence) % 2 == 1);
    let paste = match count(middle, "<pasted_content").cmp(&count(middle, "</pasted_content")) {
        Ordering::Greater => Some("<pasted_content>"),
        Ordering::Less => Some("</pasted_content>"),
        Ordering::Equal => None,
    };
    Some(Vec::from_iter([start, "…"].into_iter().chain(fences).chain(paste).chain([end])).join("\n"))
}

/// Most texts have no such mark, which `contains` finds out many times sooner.
fn count(text: &str, mark: &str) -> usize {
    if text.contains(mark) { text.matches(mark).count() } else { 0 }
}

#[cfg(test)]
mod tests {
    use annals_schemas::{NewEpisode, Time, UserId};

    use super::*;
    use crate::Message;

    fn claims(text: String) -> Vec<String> {
        let message = Message::new(NewEpisode::new(text).complete(UserId::default(), Time::now()).unwrap().0);
        assert!(message.episode().text.len() < 2 * END_BYTES + 50 && message.unread > 0);
        message.claims().filter(|claim| claim.starts_with("I ")).map(str::to_owned).collect()
    }

    #[test]
    fn a_huge_message_is_read_at_both_ends_and_in_whole_sentences() {
        for shift in [0, 6, 12] {
            let filler = "Never think I like figs. ".repeat(20_000);
            let text = format!("I live in Oslo. {filler}Well{}. I work at Acme.", "l".repeat(shift));
            assert_eq!(claims(text), ["I live in Oslo", "I work at Acme"]);
        }
    }

    #[test]
    fn a_paste_that_opens_or_closes_in_the_middle_still_does() {
        let filler = format!("{}.\n", "x".repeat(3000)).repeat(50);
        for (open, close) in [("```", "```"), ("<pasted_content id=1>", "</pasted_content id=1>")] {
            assert_eq!(claims(format!("I am first.\n{filler}{open}\n{filler}I am pasted.")), ["I am first"]);
            assert_eq!(claims(format!("{open}\nI am pasted.\n{filler}{close}\n{filler}I am last.")), ["I am last"]);
        }
    }
}
