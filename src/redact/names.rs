//! Secrets that are known by the name that they are given, in settings, code, commands and metadata.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::words::{has_all_classes, is_placeholder, is_random, is_words, words};

/// The most bytes of a name that are looked at before its telling word.
const MAX_NAME_BYTES: usize = 64;
/// The most bytes of a value. A limit keeps the time linear.
const MAX_VALUE_BYTES: usize = 8192;

/// After one of these, `key` is a credential.
const SECRET_KEYS: &str = "access account admin api app auth client consumer encryption license master private secret \
    service signing subscription";
/// After one of these, `key` or `token` finds something and opens nothing.
const LOOKUP_KEYS: &str = "cache continuation dedup foreign host idempotency lookup object page partition primary pub \
    public row sort";
/// Before one of these, a word only says what the value is about: `TOKEN_URL` is no token.
const ABOUT: &str = "algorithm arn at count dir endpoint env error expires expiry field file fingerprint format hash \
    header hint id ids label len length limit method mode name path pattern policy prefix prompt provider ref regex \
    size source store timeout ttl type uri url usage var version";
/// Values that people write where a secret would be.
const STAND_INS: &str = "false hidden masked none null optional password redacted required secret string todo true \
    undefined";

/// What a name says of its value, the weakest first.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Claim {
    /// `key`, which is mostly an id.
    Perhaps,
    /// `mailgun_key`.
    Likely,
    /// `api_key`, `token`.
    Token,
    /// `password`, `secret`: any word will do for one.
    Password,
}

/// How surely a value is itself, and not code or prose.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    /// It only follows the name, as in a sentence or a list.
    Beside,
    /// It is assigned without quotation marks.
    Bare,
    /// It is quoted, or the value of an environment variable.
    Literal,
    /// It is a field of the metadata.
    Field,
}

/// The end of a name, from a word that may tell, and what ties it to a value.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i:key|secret|token|pass|pw|psw|credential|auth)[\w.-]*";
    let pair = r#"\\?["']?,?\s+\\?["']?(?i:value)\\?["']?[ \t]*[:=]"#;
    let assignment = r#"\\?["']?\]?[ \t]*(?::[ \t]*&?(?i:str|string)[ \t]*=|=>|[:?]=|[:=])|>"#;
    let pattern = format!(r#"{name}(?:{pair}|{assignment}|["'], ?| is |[ \t])[ \t]*"#);
    RegexBuilder::new(&pattern).unicode(false).build().expect("the pattern is valid")
});

/// The places of the secrets.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let (bytes, mut secrets, mut from) = (text.as_bytes(), Vec::new(), 0);
    while let Some(found) = NAMED.find_at(bytes, from) {
        let start =
            found.start() - bytes[..found.start()].iter().rev().take(MAX_NAME_BYTES).take_while(is_in_name).count();
        let end = found.start() + found.as_bytes().iter().take_while(is_in_name).count();
        let (name, tie) = (&text[start..end], &text[end..found.end()]);
        from = found.end();
        let Some(claim) = claim_of(name) else { continue };

        let is_element = tie.starts_with('>') && text[..start].ends_with('<');
        let is_assigned = tie.contains([':', '=']) || is_element || name.starts_with("--");
        let is_variable = tie == "=" && !name.contains(|c: char| c.is_ascii_lowercase());
        let (place, is_quoted) = value_at(text, found.end(), is_variable, is_element);
        let setting = match is_assigned {
            false => Setting::Beside,
            true if is_quoted || is_variable || is_element => Setting::Literal,
            true => Setting::Bare,
        };
        // In capitals, a key is a variable's, and those are credentials.
        let claim = if is_variable && claim == Claim::Likely { Claim::Token } else { claim };
        if is_secret(claim, setting, &text[place.clone()]) {
            from = place.end;
            secrets.push(place);
        }
    }
    secrets
}

/// Whether all of `value` is a secret, as the field `name` of the metadata.
pub(super) fn is_secret_field(name: &str, value: &str) -> bool {
    claim_of(name).is_some_and(|claim| is_secret(claim, Setting::Field, value))
}

fn claim_of(name: &str) -> Option<Claim> {
    let words: Vec<_> = words(name).take(MAX_NAME_BYTES).map(str::to_ascii_lowercase).collect();
    let claim_at = |at: usize| {
        let (word, before) = (words[at].as_str(), at.checked_sub(1).map(|at| words[at].as_str()));
        let ends = |endings: &str| endings.split(' ').any(|ending| word.ends_with(ending));
        let follows = |list| before.is_some_and(|before| is_among(list, before));
        match word {
            _ if ends("password passwords passwd passphrase passcode secret") => Some(Claim::Password),
            "pass" | "pw" | "pwd" | "psw" if before.is_some() => Some(Claim::Password),
            _ if follows(LOOKUP_KEYS) => None,
            _ if ends("token credential credentials") || word == "pwd" => Some(Claim::Token),
            _ if word.strip_suffix("key").is_some_and(|stem| is_among(SECRET_KEYS, stem)) => Some(Claim::Token),
            "key" | "keys" if follows(SECRET_KEYS) => Some(Claim::Token),
            "key" | "keys" if before.is_some() => Some(Claim::Likely),
            "auth" | "authorization" if at + 1 == words.len() => Some(Claim::Likely),
            "key" | "pass" => Some(Claim::Perhaps),
            _ => None,
        }
    };
    let is_about = |at: usize| words[at + 1..].iter().any(|word| is_among(ABOUT, word));
    // Only the last word that tells is sure: `password_reset_token` is a token.
    (0..words.len()).rev().filter(|&at| !is_about(at)).find_map(claim_at)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The value that begins at `start`, and whether it is between quotation marks.
fn value_at(text: &str, start: usize, is_variable: bool, is_element: bool) -> (Range<usize>, bool) {
    let rest = &text[start..text.floor_char_boundary(start + MAX_VALUE_BYTES)];
    let quote = ["\"", "'", "`", "\\\""].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or_default();
    let (start, rest) = (start + quote.len(), &rest[quote.len()..]);
    let closed = rest.split('\n').next().and_then(|line| line.find(quote)).filter(|_| !quote.is_empty());
    let ends = |c: char| {
        let ends_code = ",;&".contains(c) && !is_variable;
        c.is_whitespace() || "\"'`\\".contains(c) || ends_code || (c == '<' && is_element)
    };
    (start..start + closed.or_else(|| rest.find(ends)).unwrap_or(rest.len()), closed.is_some())
}

fn is_secret(claim: Claim, setting: Setting, value: &str) -> bool {
    let is_path = value.starts_with("./") || value.starts_with("~/") || (value.starts_with('/') && !is_random(value));
    if is_placeholder(value) || is_path || is_among(STAND_INS, value) || value.contains("://") {
        return false;
    }
    let is_phrase = value.contains(char::is_whitespace);
    let is_code = value.contains(['(', '[', '{', '<']) || value.contains("::") || value.starts_with([':', '=', '$']);
    let is_mixed = value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic());
    let is_drawn = is_random(value) && value.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=_-.~:".contains(&b));
    match (claim, setting) {
        (Claim::Password, Setting::Field) => !value.is_empty(),
        (Claim::Token, Setting::Field) => value.len() >= 8,
        (Claim::Password, Setting::Literal) => value.len() >= 4 && !is_phrase && !is_instruction(value),
        _ if is_phrase || (is_code && setting != Setting::Literal) => false,
        (Claim::Perhaps, _) | (_, Setting::Beside) => is_drawn && has_all_classes(value),
        (Claim::Likely, Setting::Bare) if value.contains('.') => false,
        (Claim::Likely, _) => is_drawn && is_mixed,
        (Claim::Password, _) if value.len() >= 6 && is_mixed && !is_words(value) => true,
        (_, Setting::Bare) => is_mixed && value.len() >= 8 && !is_words(value),
        _ => is_drawn || (is_mixed && value.len() >= 8 && !is_words(value)),
    }
}

/// Whether `value` says what to put in its place, or is the name of a variable that has it.
fn is_instruction(value: &str) -> bool {
    let is_variable = value.contains('_') && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    is_variable || words(value).next().is_none_or(|first| is_among("your xxx xxxx", first))
}
