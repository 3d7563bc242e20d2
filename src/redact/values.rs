//! Where a value ends, and whether it is the secret that its name says.

use std::ops::Range;

use super::claim::Claim;
use super::words::{has_all_classes, is_among, is_placeholder, is_random, is_words, words};

/// The most bytes of a value, or of a list of them. A limit keeps the time linear.
const MAX_VALUE_BYTES: usize = 8192;
/// How much of a value shows what it is.
const JUDGED_BYTES: usize = 256;

/// Values that people write where a secret would be.
const STAND_INS: &str = "argument boolean changed default disabled enabled false flag hidden incorrect invalid masked \
    missing none null option optional password redacted required secret string todo true undefined unknown";
/// After a password, one of these goes on with a sentence or a command, and not with the password.
const AFTER_A_PASSWORD: &str = "and as at before but for if in is on or so then to was when with bash bun bundle cargo \
    docker go java make mysql node npm npx php pnpm psql pytest python python3 rails sh sudo uv yarn";

/// How surely a value is itself, and not code or prose.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setting {
    /// It only follows the name, as in a sentence or a list.
    Beside,
    /// It is assigned without quotation marks.
    Bare,
    /// As `Bare`, and nothing follows it that would in code.
    Alone,
    /// It is quoted, or the value of an environment variable.
    Literal,
    /// It is a field of the metadata.
    Field,
}

/// As much of the text from `start` as a value may take.
pub(super) fn ahead(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + MAX_VALUE_BYTES)]
}

/// The value between the quotation marks that open at `start`.
pub(super) fn quoted_at(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = quote_at(text, start)?;
    let start = start + quote.len();
    Some(start..start + ahead(text, start).split('\n').next()?.find(quote)?)
}

/// The value from `start` to white space or one of `ends`, without the brackets that close around it.
pub(super) fn unquoted_at(text: &str, start: usize, ends: &str) -> Range<usize> {
    let start = start + quote_at(text, start).map_or(0, str::len);
    let is_end = |c: char| !c.is_alphanumeric() && (c.is_whitespace() || "\"'`\\".contains(c) || ends.contains(c));
    let value = ahead(text, start).split(is_end).next().unwrap_or_default();
    let is_balanced = value.contains(['(', '[', '{']);
    start..start + if is_balanced { value } else { value.trim_end_matches([')', ']', '}']) }.len()
}

fn quote_at(text: &str, start: usize) -> Option<&'static str> {
    ["\"", "'", "`", "\\\""].into_iter().find(|quote| text[start..].starts_with(quote))
}

/// An unquoted password with the words that follow its `first`: all that are left of its line, or groups of four.
pub(super) fn with_further_words(text: &str, first: Range<usize>) -> Range<usize> {
    let rest = ahead(text, first.start);
    let run = rest.split(|c: char| !c.is_alphanumeric() && c != ' ').next().unwrap_or_default().trim_end();
    let words: Vec<_> = run.split(' ').collect();
    let is_phrase = words[0].chars().all(char::is_alphabetic)
        && words.get(1).is_some_and(|second| !is_among(AFTER_A_PASSWORD, second))
        && ends_its_line(text, first.start + run.len());
    match words.iter().take_while(|word| word.len() == 4).count() {
        groups @ 4.. => first.start..first.start + groups * 5 - 1,
        _ if is_phrase => first.start..first.start + run.len(),
        _ => first,
    }
}

/// Whether at most a comment follows `end` on its line, which may itself be quoted.
pub(super) fn ends_its_line(text: &str, end: usize) -> bool {
    let rest = ahead(text, end);
    let trimmed = rest.trim_start_matches([' ', '\t']);
    trimmed.is_empty() || trimmed.starts_with(['\r', '\n', '#']) || rest.starts_with(['\\', '`', '"'])
}

pub(super) fn is_secret(claim: Claim, setting: Setting, value: &str) -> bool {
    let is_path = value.starts_with("./") || value.starts_with("~/") || (value.starts_with('/') && !is_random(value));
    if is_placeholder(value) || is_path || is_among(STAND_INS, value) || value.contains("://") {
        return false;
    }
    let value = &value[..value.floor_char_boundary(JUDGED_BYTES)];
    let is_phrase = value.contains(char::is_whitespace);
    let is_code = value.contains(['(', '[', '{', '<']) || value.contains("::") || value.starts_with([':', '=', '$']);
    let is_mixed = value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic());
    let is_drawn = is_random(value) && value.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=_-.~:".contains(&b));
    let is_mixed_from = |bytes| is_mixed && value.len() >= bytes && !is_words(value);
    match (claim, setting) {
        (Claim::Secret | Claim::Password, Setting::Field) => !value.is_empty(),
        (Claim::Token, Setting::Field) => value.len() >= 8,
        (Claim::Password, Setting::Literal) if is_phrase => !is_code && !is_description(value),
        (Claim::Secret | Claim::Password, Setting::Literal) => value.len() >= 4 && !is_phrase && !is_instruction(value),
        (Claim::Password, Setting::Alone) if is_plain(value) => !is_description(value),
        _ if is_phrase || (is_code && setting != Setting::Literal) => false,
        (Claim::Password, Setting::Beside) => has_all_classes(value) && is_mixed_from(8) && !is_description(value),
        (Claim::Perhaps, _) | (_, Setting::Beside) => is_drawn && has_all_classes(value),
        (Claim::Likely, Setting::Bare | Setting::Alone) if value.contains('.') => false,
        (Claim::Likely, _) => is_drawn && is_mixed,
        (Claim::Secret | Claim::Password, _) => is_mixed_from(6),
        (_, Setting::Bare | Setting::Alone) => is_mixed_from(8),
        _ => is_drawn || is_mixed_from(8),
    }
}

/// Whether `value` is small letters or digits in one word or three and more, or a word too long for most types' names.
fn is_plain(value: &str) -> bool {
    let is_small = value.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b' ');
    let is_long_word = value.len() >= 10 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_long_word || (is_small && value.len() >= 6 && value.split(' ').count() != 2)
}

/// Whether `value` says what to put in its place, or is the name of a variable that has it.
fn is_instruction(value: &str) -> bool {
    let is_variable = value.contains('_') && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    is_variable || words(value).next().is_none_or(|first| is_among("your xxx xxxx", first))
}

/// Whether `value` speaks of a password, as a label, a message, a parameter's description or a variable's name does.
fn is_description(value: &str) -> bool {
    let tells =
        |word| Claim::of(word) >= Some(Claim::Token) || is_among("at be if is must not of optional the to", word);
    let is_sentence = value.ends_with(['.', '?', '!', ':']) && !value.contains(|c: char| c.is_ascii_digit());
    let is_spliced = value.starts_with([' ', ',', ')']) || value.ends_with(' ');
    is_sentence || is_spliced || is_instruction(value) || words(value).any(tells)
}
