//! Secrets that are known by the name that they are given, in settings, code and prose.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::claim::{Claim, is_in_capitals};
use super::values::{Setting, ahead, ends_its_line, is_secret, quoted_at, unquoted_at, with_further_words};

/// The most bytes of a name that are looked at before its telling word.
const MAX_NAME_BYTES: usize = 64;
/// The most bytes of a table's row that are looked at before a name.
const MAX_ROW_BYTES: usize = 256;
/// The most items of a list, or lines of a block.
const MAX_ITEMS: usize = 64;

/// The end of a name, from a word that may tell, and what ties it to a value.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i:key|secret|token|pass|pw|psw|psk|credential|auth)[\w.-]*";
    let pair = r#"\\?["']?,?\s+\\?["']?(?i:value)\\?["']?[ \t]*[:=]"#;
    let markdown = r"\*\*:|:\*\* |`:";
    let assignment = r#"\\?["']?\]?[ \t]*(?::[ \t]*&?(?i:str|string)[ \t]*=|=>|[:?]=|:-|[:=])|>"#;
    let fallback = r#"["']?[)\]]? (?:\|\||\?\?)|["'],(?: ?default=)?"#;
    let aside = r" (?:for|of|to)(?: [\w.@-]+){1,4}?(?::| is )|[ \t]*\| ";
    let pattern = format!(r"{name}(?:{pair}|{markdown}|{assignment}|{fallback}|{aside}| is:? |[ \t])[ \t]*");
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
        let named = Named { text, before: &text[..start], name: &text[start..end], tie: &text[end..found.end()] };
        from = end;
        let Some(claim) = Claim::of(named.name).filter(|_| !named.is_operand()) else { continue };
        // In capitals, a key is a variable's, and those are credentials.
        let claim = if named.is_variable() && claim == Claim::Likely { Claim::Token } else { claim };
        for (place, setting) in named.values(claim) {
            if is_secret(claim, setting, &text[place.clone()]) {
                from = place.end;
                secrets.push(place);
            }
        }
    }
    secrets
}

/// A name in its text, which begins with `before`, `name` and `tie`.
struct Named<'a> {
    text: &'a str,
    before: &'a str,
    name: &'a str,
    tie: &'a str,
}

impl Named<'_> {
    /// Whether it is set as in a shell or a Dockerfile.
    fn is_variable(&self) -> bool {
        let is_declared = self.tie.trim().is_empty() && ["ENV ", "setenv "].iter().any(|it| self.before.ends_with(it));
        is_in_capitals(self.name) && (self.tie == "=" || is_declared)
    }

    /// Whether a bar follows it in a line that is no table's row, as in `KEY_READ | KEY_WOW64`.
    fn is_operand(&self) -> bool {
        let near = &self.before[self.before.floor_char_boundary(self.before.len().saturating_sub(MAX_ROW_BYTES))..];
        self.tie.trim() == "|" && !near.rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with('|'))
    }

    /// Whether the value follows as in settings or code, and not as in "password for the admin: …" or a table.
    fn is_set(&self) -> bool {
        self.tie.contains([':', '=']) && ![" for ", " of ", " to "].iter().any(|word| self.tie.starts_with(word))
    }

    /// The unquoted value at `start`. Only in a URL or a connection string does `&` or `;` end it.
    fn word_at(&self, start: usize) -> Range<usize> {
        let Range { start, end } = unquoted_at(self.text, start, if self.tie == "=" { ",;&" } else { "," });
        start..start + self.text[start..end].trim_end_matches([';', '&']).len()
    }

    fn values(&self, claim: Claim) -> Vec<(Range<usize>, Setting)> {
        let start = self.before.len() + self.name.len() + self.tie.len();
        let items = if self.is_set() { items_at(self.text, start) } else { Vec::new() };
        if items.is_empty() {
            return vec![self.value(claim, start)];
        }
        items.into_iter().map(|item| (item, Setting::Literal)).collect()
    }

    fn value(&self, claim: Claim, start: usize) -> (Range<usize>, Setting) {
        let Self { text, before, name, tie } = *self;
        let is_assigned = self.is_set() || name.starts_with("--") || self.is_variable();
        if let Some(place) = quoted_at(text, start) {
            // As in `getenv("DB_PASSWORD", "…")`. A word that is not a variable's name may begin a mere list.
            let is_argument = before.trim_end_matches(['"', '\'']).ends_with('(') && tie.contains(',');
            let is_default = (is_argument || tie.contains("||") || tie.contains('?'))
                && (is_in_capitals(name) || name.contains('.'));
            let is_told = claim == Claim::Password && tie == " is " && !text[start..].starts_with('`');
            return (place, if is_assigned || is_default || is_told { Setting::Literal } else { Setting::Beside });
        }
        let whole = |first| if claim == Claim::Password { with_further_words(text, first) } else { first };
        if before.ends_with("${") {
            // `${NAME:?message}` and `${NAME:+other}` give no default.
            let is_default = is_assigned && !text[start..].starts_with(['?', '+']);
            (unquoted_at(text, start, "}"), if is_default { Setting::Literal } else { Setting::Beside })
        } else if tie.starts_with('>') && before.ends_with('<') {
            (unquoted_at(text, start, "<"), Setting::Literal)
        } else if self.is_variable() {
            (whole(unquoted_at(text, start, "")), Setting::Literal)
        } else if is_assigned {
            let first = self.word_at(start);
            let all = if name.starts_with('-') { first.clone() } else { whole(first.clone()) };
            let is_alone = match tie {
                "=" => text[all.end..].starts_with([' ', ';', '&']) || ends_its_line(text, all.end),
                // Code has these spaces too, but not at the start of a line.
                " = " if !before.is_empty() && !before.ends_with('\n') => false,
                _ => ends_its_line(text, all.end),
            };
            if is_alone && is_secret(claim, Setting::Alone, &text[all.clone()]) {
                (all, Setting::Alone)
            } else {
                (first, Setting::Bare)
            }
        } else {
            let Range { start, end } = self.word_at(start);
            (start..start + text[start..end].trim_end_matches('.').len(), Setting::Beside)
        }
    }
}

/// The strings of a list in brackets, or the lines of a block or a list in YAML, if one of these opens at `start`.
fn items_at(text: &str, start: usize) -> Vec<Range<usize>> {
    let rest = ahead(text, start);
    let past = |at: usize, skipped: &[char]| at + ahead(text, at).find(|c| !skipped.contains(&c)).unwrap_or(0);
    if rest.starts_with('[') {
        let item_from = |at| quoted_at(text, past(at, &[',', ' ', '\t', '\r', '\n']));
        let next = |item: &Range<usize>| item_from(item.end + if text[item.end..].starts_with('\\') { 2 } else { 1 });
        return std::iter::successors(item_from(start + 1), next).take(MAX_ITEMS).collect();
    }
    let Some((opener, lines)) = rest.split_once('\n') else { return Vec::new() };
    let margin = &lines[..lines.len() - lines.trim_start_matches([' ', '-']).len()];
    let opens = match opener.trim_end() {
        "" => margin.ends_with("- "),
        opener => ["|", "|-", "|+", ">", ">-", ">+"].contains(&opener) && margin.ends_with(' '),
    };
    let lines = lines.split('\n').take_while(|line| opens && line.starts_with(margin)).take(MAX_ITEMS);
    let places = lines.scan(start + opener.len() + 1, |at, line| {
        let item = *at + margin.len();
        *at += line.len() + 1;
        Some(quoted_at(text, item).unwrap_or(item..item + line[margin.len()..].trim_end().len()))
    });
    places.filter(|place| !text[place.clone()].contains(": ")).collect()
}
