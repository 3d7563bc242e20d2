//! Text as the terms that the keyword index holds.
//!
//! Episodes and queries pass through the same steps, and a query has no syntax, so any text is a safe query.
//!
//! - Case, accents and compatibility forms are folded, and English words are stemmed.
//! - A compound, such as `parse_config_v2`, `parseConfig` or `src/a.rs:12`, gives its parts, each pair of adjacent
//!   parts, and its whole. Any stretch of it finds it, in any naming style.
//! - A hash also gives its first seven digits, which is how git abbreviates it.
//! - Scripts written without spaces give overlapping pairs of characters.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::english;

/// A longer run of letters and digits is data, not a name, and only its start is kept.
const MAX_RUN_BYTES: usize = 128;
const SHORT_HASH_BYTES: usize = 7;

/// One term, and where in the text it came from.
pub(crate) struct Token<'a> {
    pub term: &'a str,
    pub span: Range<usize>,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A word so common that it says nothing of the topic.
    Stop,
    Word,
    /// A piece of a name that machines use: an identifier, a path, a code or a hash.
    Literal,
    /// Another view of text that other tokens already cover: it adds to a match, but a match does not need it.
    Extra,
}

/// Calls `emit` with each term of `text`. No term is empty, holds white space or starts with `=`.
pub(crate) fn terms(text: &str, emit: &mut dyn FnMut(&str)) {
    tokens(text, &mut |token| emit(token.term));
}

/// Like [`terms`], with each term's place and kind. Tokens come compound by compound, from left to right.
pub(crate) fn tokens(text: &str, emit: &mut dyn FnMut(Token<'_>)) {
    let mut analyser = Analyser { text, emit, parts: Vec::new(), term: String::new() };
    let mut at = 0;
    while let Some(skipped) = text[at..].find(char::is_alphanumeric) {
        at += skipped;
        at = if text[at..].starts_with(is_unspaced) { analyser.unspaced(at) } else { analyser.compound(at) };
    }
}

/// The runs of letters and digits in `text`, as they are written.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c)).filter(|word| !word.is_empty())
}

/// People call themselves "I", while their name is mostly in what others say to them. So "What did Ana buy?" is
/// nearer to its answer as "What did I buy?"
pub(crate) fn in_first_person(text: &str, name: &str) -> String {
    let (mut wording, mut at) = (String::new(), 0);
    for (start, _) in text.match_indices(name) {
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        if start < at || before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric) {
            continue;
        }
        let possessive = ["'s", "’s"].into_iter().find(|ending| after.starts_with(ending));
        wording.extend([&text[at..start], if possessive.is_some() { "my" } else { "I" }]);
        at = start + name.len() + possessive.map_or(0, str::len);
    }
    wording + &text[at..]
}

struct Analyser<'a> {
    text: &'a str,
    emit: &'a mut dyn FnMut(Token<'_>),
    parts: Vec<Range<usize>>,
    term: String,
}

impl Analyser<'_> {
    /// Emits the run of unspaced script at `start`, and returns its end.
    fn unspaced(&mut self, start: usize) -> usize {
        let end = self.end_of(start, |c| is_combining_mark(c) || (is_unspaced(c) && c.is_alphanumeric()));
        let mut previous = None;
        for (offset, character) in self.text[start..end].grapheme_indices(true) {
            let span = start + offset..start + offset + character.len();
            if span == (start..end) {
                self.emit(span.clone(), Kind::Word);
            } else if character.starts_with(can_be_a_word) {
                self.emit(span.clone(), Kind::Extra);
            }
            if let Some(previous) = previous.replace(span.start) {
                self.emit(previous..span.end, Kind::Word);
            }
        }
        end
    }

    /// Emits the word or compound at `start`, and returns its end.
    fn compound(&mut self, start: usize) -> usize {
        let end = self.split(start);
        let (whole, parts) = (&self.text[start..end], std::mem::take(&mut self.parts));
        let kind = if is_literal(whole, parts.len()) { Kind::Literal } else { Kind::Word };
        for part in &parts {
            if is_hash(&self.text[part.clone()]) && part.len() > SHORT_HASH_BYTES {
                self.emit(part.start..part.start + SHORT_HASH_BYTES, Kind::Literal);
                self.emit(part.clone(), Kind::Extra);
            } else {
                self.emit(part.clone(), kind);
            }
        }
        for pair in parts.windows(2) {
            self.emit(pair[0].start..pair[1].end, if kind == Kind::Literal { kind } else { Kind::Extra });
        }
        if parts.len() > 2 && whole.len() <= MAX_RUN_BYTES {
            self.emit(start..end, Kind::Extra);
        }
        self.parts = parts;
        end
    }

    /// Finds the parts of the compound at `start`, and returns its end.
    fn split(&mut self, mut start: usize) -> usize {
        self.parts.clear();
        loop {
            let end = self.end_of(start, is_spaced);
            let run = &self.text[start..end];
            let mut part = start;
            if run.len() <= MAX_RUN_BYTES && !is_hash(run) {
                for seam in seams(run) {
                    self.parts.push(std::mem::replace(&mut part, start + seam)..start + seam);
                }
            }
            let end = end + suffix(run, &self.text[end..]);
            self.parts.push(part..end);
            start = self.end_of(end, |c| "_-./\\:@".contains(c));
            if start - end > 3 || !self.text[start..].starts_with(is_spaced) {
                return end;
            }
        }
    }

    fn end_of(&self, start: usize, belongs: impl Fn(char) -> bool) -> usize {
        self.text[start..].find(|c| !belongs(c)).map_or(self.text.len(), |length| start + length)
    }

    fn emit(&mut self, span: Range<usize>, kind: Kind) {
        let source = &self.text[span.clone()];
        fold(&source[..source.floor_char_boundary(2 * MAX_RUN_BYTES)], &mut self.term);
        if english::is_stop_word(&self.term) {
            (self.emit)(Token { term: &self.term, span, kind: Kind::Stop });
        } else if !self.term.is_empty() {
            (self.emit)(Token { term: &english::stem(&self.term), span, kind });
        }
    }
}

/// Where a run of letters and digits divides: `parse|Config`, `HTTP|Server`, `E|0502`.
fn seams(run: &str) -> impl Iterator<Item = usize> {
    let mut before = None;
    run.char_indices().filter(|&(_, c)| !is_combining_mark(c)).filter_map(move |(at, c)| {
        let before: char = before.replace(c)?;
        // One small letter after capitals is a plural, as in `URLs`.
        let starts_word = || run[at..].chars().skip(1).take(2).filter(|next| next.is_lowercase()).count() == 2;
        let is_hump = c.is_uppercase() && (before.is_lowercase() || (before.is_uppercase() && starts_word()));
        (is_hump || before.is_numeric() != c.is_numeric()).then_some(at)
    })
}

/// How many bytes of `rest` still belong to `run`: the ends of `C++`, `F#` and `won't`.
fn suffix(run: &str, rest: &str) -> usize {
    let suffixes: &[&str] = match run.len() {
        1 => &["++", "#"],
        _ if run.ends_with(['n', 'N']) => &["'t", "’t", "'T", "’T"],
        _ => &[],
    };
    let ends_word = |suffix: &&&str| rest.strip_prefix(**suffix).is_some_and(|it| !it.starts_with(char::is_alphabetic));
    suffixes.iter().find(ends_word).map_or(0, |suffix| suffix.len())
}

/// Writes `text` in small letters, without accents and without punctuation. Numbers stay apart: `1.5` is not `15`.
pub(crate) fn fold(text: &str, term: &mut String) {
    term.clear();
    let mut is_after_gap = false;
    let mut push = |c: char| match c {
        'ß' => term.push_str("ss"),
        'æ' => term.push_str("ae"),
        'œ' => term.push_str("oe"),
        'ø' => term.push('o'),
        'ł' => term.push('l'),
        'đ' => term.push('d'),
        'ı' => term.push('i'),
        'ς' => term.push('σ'),
        '+' | '#' => term.push(c),
        '\'' | '’' => term.push('\''),
        c if c.is_alphanumeric() || is_combining_mark(c) => {
            if std::mem::take(&mut is_after_gap) && c.is_numeric() && term.ends_with(char::is_numeric) {
                term.push('.');
            }
            term.push(c);
        }
        _ => is_after_gap = true,
    };
    if text.is_ascii() {
        text.chars().for_each(|c| push(c.to_ascii_lowercase()));
    } else {
        text.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_accent(c)).nfc().for_each(push);
    }
}

/// Whether a compound is more likely copied from a machine than written as prose, like `well-known` or `YouTube`.
fn is_literal(compound: &str, parts: usize) -> bool {
    let digits = compound.bytes().filter(u8::is_ascii_digit).count();
    let is_code = digits >= 5 || (digits >= 3 && compound.starts_with(char::is_alphabetic)) || is_hash(compound);
    let is_brand = parts == 2 && compound.starts_with(char::is_uppercase) && compound.chars().all(char::is_alphabetic);
    is_code || (parts > 1 && digits < 3 && compound.len() > 4 && !compound.contains('-') && !is_brand)
}

fn is_hash(run: &str) -> bool {
    run.len() >= SHORT_HASH_BYTES
        && run.bytes().all(|byte| byte.is_ascii_hexdigit())
        && run.bytes().any(|byte| byte.is_ascii_digit())
}

/// Marks that people leave out when they type: Latin, Greek and Cyrillic accents, Hebrew and Arabic vowels, and
/// variation selectors.
fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{64b}'..='\u{652}' | '\u{fe00}'..='\u{fe0f}')
}

fn is_spaced(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c))
}

/// Korean has spaces, but its words carry their particles, so it is treated like its neighbours.
fn is_unspaced(c: char) -> bool {
    let is_kana = matches!(c, '\u{3005}'..='\u{30ff}' | '\u{31f0}'..='\u{31ff}' | '\u{ff66}'..='\u{ff9f}');
    let is_southeast_asian = matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    is_kana || is_southeast_asian || can_be_a_word(c)
}

/// Han characters and Hangul syllables, any one of which may be a word.
fn can_be_a_word(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
        || matches!(c, '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7ff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn of_kind(text: &str, is_wanted: impl Fn(Kind) -> bool) -> Vec<String> {
        let mut terms = Vec::new();
        tokens(text, &mut |token| terms.extend(is_wanted(token.kind).then(|| token.term.to_owned())));
        terms
    }

    /// Whether `text` holds every term that `query` needs.
    fn finds(query: &str, text: &str) -> bool {
        let (needed, held) = (of_kind(query, |kind| kind != Kind::Extra), of_kind(text, |_| true));
        !needed.is_empty() && needed.iter().all(|term| held.contains(term))
    }

    #[test]
    fn names_are_found_whole_or_by_part() {
        let hash = "9fceb02d0ae598e95dc970b74767f19372d61af8";
        for (queries, text) in [
            ("parse_config_v2 parseConfig PARSE-CONFIG parseconfig config v2", "call parse_config_v2() first"),
            ("parse_config parseconfig parse", "parseConfig(path)"),
            ("xmlhttprequest http XMLHttp", "new XMLHttpRequest()"),
            ("E0502 e0502 0502", "error[E0502]: cannot borrow"),
            ("53300", "FATAL (SQLSTATE 53300)"),
            (&format!("{hash} 9fceb02 9FCEB02D0A"), &format!("reverts {hash}.")),
            (r"src/a.rs:12 src/a.rs a.rs src\a.rs", " --> crates/src/a.rs:12:5"),
            ("C++ c++17", "written in C++17."),
            ("url", "two URLs"),
            ("email", "an e-mail"),
            ("buy buying child", "She bought it for the children"),
        ] {
            queries.split(' ').for_each(|query| assert!(finds(query, text), "{query} in {text}"));
        }
    }

    #[test]
    fn lookalikes_stay_apart() {
        for (query, text) in [
            ("C++", "C and C#"),
            ("C#", "C and C++"),
            ("15", "version 1.5"),
            ("E0502", "E0499 on line 0502"),
            ("src/a.rs", "src/b.rs and a lib.rs"),
            ("win", "it won't start"),
            ("がす", "かす"),
        ] {
            assert!(!finds(query, text), "{query} in {text}");
        }
    }

    #[test]
    fn words_are_found_in_any_script_and_spelling() {
        for (query, text) in [
            ("数据库", "我们决定把数据库换成新的"),
            ("猫", "我养了一只猫。"),
            ("postgres", "我们用Postgres了"),
            ("データベース", "新しいデータベースに移行しました"),
            ("データ", "ﾃﾞｰﾀを消した"),
            ("데이터베이스", "데이터베이스를 바꿨습니다"),
            ("ฐานข้อมูล", "เราเปลี่ยนฐานข้อมูลใหม่"),
            ("cafe", "Café"),
            ("STRASSE", "Straße"),
            ("Lodz", "Łódź"),
            ("ΟΔΟΣ", "οδός"),
            ("abc", "ＡＢＣ"),
            ("किताब", "यह किताब है"),
        ] {
            assert!(finds(query, text), "{query} in {text}");
            assert!(finds(query, &text.nfd().collect::<String>()), "{query} in decomposed {text}");
            assert!(finds(&query.nfd().collect::<String>(), text), "decomposed {query} in {text}");
        }
    }

    #[test]
    fn prose_is_not_literal() {
        let literals = |text| of_kind(text, |kind| kind == Kind::Literal);
        assert_eq!(literals("A well-known 5K on YouTube on the 10th, e.g. in 2024 at 10:30"), [""; 0]);
        assert_eq!(literals("see max_conn or 53300"), ["max", "conn", "maxconn", "53300"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_well_formed_terms(text in "(\\PC|[aZ0n_./:=+#'’t \u{301}\u{345}\u{fdfa}数ก]){0,60}") {
            tokens(&text, &mut |Token { term, span, .. }| {
                assert!(!term.is_empty() && !term.starts_with('=') && !term.contains(char::is_whitespace), "{term:?}");
                assert!(text.get(span).is_some_and(|source| !source.is_empty()));
            });
        }
    }
}
