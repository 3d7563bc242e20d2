//! Makes words, lines and paragraphs of glyphs, of which a PDF says only where they stand.
//!
//! Lines are taken in the order in which they are drawn. Typesetters and word processors draw them in the order of
//! reading, column by column.

use hayro_font::kurbo::{Point, Vec2};
use unicode_bidi::{BidiClass, BidiInfo, Level, bidi_class};
use unicode_normalization::UnicodeNormalization;

/// Distances, in ems. A wider gap than the first is a space: kerning stays below it, and a tight line's spaces above.
const WORD_GAP: f64 = 0.14;
/// Superscripts stay within it.
const LINE_SHIFT: f64 = 0.55;
const PARAGRAPH_GAP: f64 = 1.7;
/// Words, or ideographs, from which a line may have been wrapped. One with fewer is more likely a table's or a program's.
const FULL_LINE_WORDS: usize = 5;
/// So many glyphs end a line, which bounds the memory that it takes.
const MAX_LINE_GLYPHS: usize = 10_000;

pub(super) struct Glyph {
    pub text: String,
    pub start: Point,
    /// That of writing, as a unit.
    pub direction: Vec2,
    pub width: f64,
    /// Its font's em.
    pub size: f64,
}

impl Glyph {
    /// How far `other` starts from it: in the direction of writing, and towards the next line.
    fn offset_of(&self, other: &Self) -> (f64, f64) {
        let step = other.start - self.start;
        (step.dot(self.direction), step.cross(self.direction).abs())
    }
}

#[derive(Default)]
pub(super) struct Layout {
    text: String,
    line: Vec<Glyph>,
    line_bytes: usize,
    /// Whether the line before may have been wrapped, and whether this one stands well apart from it.
    was_full: bool,
    is_apart: bool,
}

impl Layout {
    /// About how long the text is.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.line_bytes
    }

    pub fn add(&mut self, mut glyph: Glyph) {
        if let Some(last) = self.line.last() {
            let ((along, across), size) = (last.offset_of(&glyph), last.size.max(glyph.size));
            let is_in_line = across <= LINE_SHIFT * size && last.direction.dot(glyph.direction) > 0.9;
            if !is_in_line || self.line.len() == MAX_LINE_GLYPHS {
                self.end_line();
                self.is_apart = across > PARAGRAPH_GAP * size;
            } else if last.text == glyph.text && along.abs() < 0.25 * last.width {
                // Printing a letter twice makes it bold.
                return;
            } else if let Some(accent) = combining(&last.text).filter(|_| along < 0.5 * last.width) {
                // TeX prints an accent, and then steps back for its letter.
                glyph.text = glyph.text.replace('ı', "i") + accent;
                self.line.pop();
            }
        }
        self.line_bytes += glyph.text.len();
        self.line.push(glyph);
    }

    pub fn finish(mut self) -> String {
        self.end_line();
        self.text
    }

    fn end_line(&mut self) {
        let line = spell(std::mem::take(&mut self.line));
        self.line_bytes = 0;
        let Some(first) = line.chars().next() else { return };
        let mut ending = self.text.chars().rev();
        if let Some(last) = ending.next() {
            let is_broken_word = last == '\u{ad}'
                || matches!(last, '-' | '\u{2010}')
                    && ending.next().is_some_and(char::is_alphabetic)
                    && first.is_lowercase();
            if is_broken_word {
                self.text.pop();
            } else if self.was_full && first.is_lowercase() && (last.is_alphabetic() || last == ',') {
                self.text.push(' ');
            } else if self.is_apart {
                self.text.push_str("\n\n");
            } else if !(self.was_full && is_unspaced(last) && is_unspaced(first)) {
                self.text.push('\n');
            }
        }
        self.was_full = line.split(|letter| letter == ' ' || is_unspaced(letter)).count() >= FULL_LINE_WORDS;
        self.text.push_str(&line);
    }
}

/// A line's text, with one space between its words.
fn spell(mut glyphs: Vec<Glyph>) -> String {
    let is_right_to_left = |letter: char| matches!(bidi_class(letter), BidiClass::R | BidiClass::AL);
    let count = |is_it: &dyn Fn(char) -> bool| glyphs.iter().filter(|it| it.text.starts_with(is_it)).count();
    let backwards = count(&|letter| !letter.is_ascii() && is_right_to_left(letter));
    let base = if 2 * backwards > count(&char::is_alphabetic) { Level::rtl() } else { Level::ltr() };
    if backwards > 0 {
        let direction = glyphs[0].direction;
        glyphs
            .sort_by(|one, other| one.start.to_vec2().dot(direction).total_cmp(&other.start.to_vec2().dot(direction)));
    }
    let mut parts = Vec::with_capacity(glyphs.len());
    // How far the next glyph would start from this one, if it followed the widest so far without a gap.
    let mut reach = 0.0;
    for (index, glyph) in glyphs.iter().enumerate() {
        if let Some(last) = index.checked_sub(1).map(|index| &glyphs[index]) {
            let (along, size) = (last.offset_of(glyph).0, last.size.max(glyph.size));
            let is_spread = last.text.ends_with(is_unspaced) && glyph.text.starts_with(is_unspaced);
            let is_space = along - reach > size * if is_spread { 0.5 } else { WORD_GAP } || along < -size;
            parts.extend(is_space.then_some(" "));
            reach = if is_space { 0.0 } else { reach - along };
        }
        reach = glyph.width.max(reach);
        parts.extend(Some(glyph.text.as_str()).filter(|text| !text.is_empty()));
    }
    let text = if backwards > 0 { in_order_of_reading(&parts, base) } else { parts.concat() };
    Vec::from_iter(plain(&text).split_whitespace()).join(" ")
}

/// Arabic and Hebrew are drawn from the left like all else. The rules that put them so also put them back.
fn in_order_of_reading(parts: &[&str], base: Level) -> String {
    let initials: String =
        parts.iter().filter_map(|part| part.chars().next()).map(|it| if it.is_control() { ' ' } else { it }).collect();
    let info = BidiInfo::new(&initials, Some(base));
    let levels = Vec::from_iter(initials.char_indices().map(|(at, _)| info.levels[at]));
    BidiInfo::reorder_visual(&levels).into_iter().map(|index| parts[index]).collect()
}

/// `text` as someone would type it into a search: without ligatures, letters' joined forms, and radicals in place of
/// ideographs.
fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.chars().filter(|&it| it.is_whitespace() || !it.is_control() && it != '\u{feff}') {
        match letter {
            '\u{2f00}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => plain.extend(letter.nfkc()),
            _ => plain.push(letter),
        }
    }
    if plain.is_ascii() { plain } else { plain.nfc().collect() }
}

/// Whether it is Chinese or Japanese, which have no spaces between words.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{2e80}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff65}')
}

fn combining(accent: &str) -> Option<&'static str> {
    Some(match accent {
        "`" => "\u{300}",
        "´" => "\u{301}",
        "ˆ" => "\u{302}",
        "˜" => "\u{303}",
        "¯" => "\u{304}",
        "˘" => "\u{306}",
        "˙" => "\u{307}",
        "¨" => "\u{308}",
        "˚" => "\u{30a}",
        "˝" => "\u{30b}",
        "ˇ" => "\u{30c}",
        "¸" => "\u{327}",
        _ => return None,
    })
}
