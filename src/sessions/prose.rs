//! The sentences of a message in Markdown, without its code and its markup.

use foldhash::HashSet;

use super::pattern::Pattern;
use crate::projection::keyword::analysis::{self, Kind};

static BULLET: Pattern = Pattern::any(&[r"^(?:[-*+]|•|\d{1,2}[.)])\s+(?:\[[ x]\]\s+)?"]);
static LINK: Pattern = Pattern::any(&[r"\[([^\]\n]+)\]\((\S+?)\)"]);
/// What opens or closes a block that is not addressed to the reader: code, thinking, or an artifact of Claude.ai.
const FENCES: [&str; 6] = ["```", "~~~", "<thinking>", "</thinking>", "<antArtifact", "</antArtifact"];
const ABBREVIATIONS: [&str; 7] = ["e.g.", "i.e.", " vs.", " Dr.", " Mr.", " Ms.", " Mrs."];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    Heading,
    /// An item of a list, or a row of a table.
    Item,
    /// Stands for a block of code or a quotation, and has no text.
    Exhibit,
}

pub(super) struct Line {
    pub form: Form,
    pub text: String,
}

/// The lines of a message that are not blank.
pub(super) fn lines(message: &str) -> impl Iterator<Item = Line> {
    let (mut is_in_code, mut is_in_table) = (false, false);
    message.lines().map(str::trim).filter_map(move |line| {
        let is_fence = FENCES.iter().any(|it| line.starts_with(it));
        is_in_code ^= is_fence && line.matches("```").count() < 2 && !line[1..].contains("</");
        let is_table_head = !std::mem::replace(&mut is_in_table, line.starts_with('|')) && is_in_table;
        let (form, text) = match line {
            _ if is_fence || line.starts_with('>') => return Some(Line { form: Form::Exhibit, text: String::new() }),
            _ if line.starts_with("<antThinking>") => return None,
            _ if is_in_code || is_table_head || !line.contains(char::is_alphanumeric) => return None,
            _ if is_in_table => (Form::Item, line.trim_matches(['|', ' ']).replace(" | ", ": ")),
            _ if line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') => {
                (Form::Heading, BULLET.strip(line.trim_start_matches(['#', ' '])).to_owned())
            }
            _ if BULLET.is_in(line) => (Form::Item, BULLET.strip(line).to_owned()),
            _ => (Form::Plain, line.to_owned()),
        };
        let text = LINK
            .groups(&text)
            .take(8)
            .fold(text.clone(), |text, [name, url]| text.replace(&format!("[{name}]({url})"), name));
        let text = text.replace("**", "");
        let text = BULLET.strip(&text).trim_start_matches(|c: char| !c.is_ascii() && !c.is_alphanumeric());
        Some(Line { form, text: text.trim().to_owned() })
    })
}

/// The sentences of a line. None ends within `code`.
pub(super) fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let (mut start, mut is_in_code) = (0, false);
    line.char_indices().filter_map(move |(at, c)| {
        is_in_code ^= c == '`';
        let (head, tail) = line.split_at(at + c.len_utf8());
        let is_stop = matches!(c, '.' | '!' | '?') && tail.starts_with(' ') || matches!(c, '。' | '！' | '？');
        let ends = tail.is_empty() || is_stop && !is_in_code && !ABBREVIATIONS.iter().any(|it| head.ends_with(it));
        ends.then(|| head[std::mem::replace(&mut start, head.len())..].trim())
    })
}

/// The stems of a text's words, other than grammar.
pub(crate) fn terms(text: &str) -> HashSet<String> {
    let mut terms = HashSet::default();
    analysis::tokens(text, &mut |token| {
        terms.extend(matches!(token.kind, Kind::Word | Kind::Literal).then(|| token.term.to_owned()));
    });
    terms
}

/// `text` on one line of at most `most` characters, cut between words if it can be.
pub(crate) fn clip(text: &str, most: usize) -> String {
    let line = text.split_whitespace().take(most).collect::<Vec<_>>().join(" ");
    let mut ends = line.char_indices().map(|(at, _)| at).skip(most - 1);
    let (Some(end), Some(_)) = (ends.next(), ends.next()) else { return line };
    let end = line[..end].rfind(' ').filter(|&space| space > end / 2).unwrap_or(end);
    format!("{}…", line[..end].trim_end_matches([',', ';', ':', '-', ' ']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_goes_on_through_code_and_abbreviations() {
        let found: Vec<_> = sentences("It reads `a ? b. c`, e.g. in v1.2. Why? 好。No").collect();
        assert_eq!(found, ["It reads `a ? b. c`, e.g. in v1.2.", "Why?", "好。", "No"]);
    }

    #[test]
    fn a_long_text_is_cut_between_words() {
        assert_eq!(clip("one\n two, three", 14), "one two, three");
        assert_eq!(clip("one two, three", 13), "one two…");
        assert_eq!(clip("ééééé", 3), "éé…");
    }
}
