//! Follows a page's instructions as far as they place text (ISO 32000-1, section 9).

use std::collections::HashSet;

use encoding_rs::WINDOWS_1252;
use hayro_font::kurbo::{Affine, Point, Vec2};
use hayro_font::{Font, UNITS_PER_EM};
use hayro_syntax::content::TypedIter;
use hayro_syntax::content::ops::TypedInstruction as Op;
use hayro_syntax::object::dict::keys::{ACTUAL_TEXT, CONTENTS, FORM, MATRIX, RESOURCES, SUBTYPE};
use hayro_syntax::object::{self, Array, Dict, Name, Number, Object, ObjectIdentifier, Stream};
use hayro_syntax::page::Resources;

use super::budget::Budget;
use super::fonts::{self, Fonts};
use super::layout::{Glyph, Layout};
use crate::import::document::body::check_length;
use crate::import::input::Refusal;

/// Forms within forms, and saved states. Files have a few of either.
const MAX_FORMS: usize = 32;
const MAX_SAVED: usize = 1024;

#[derive(Default)]
pub(super) struct Page {
    pub text: String,
    pub has_picture: bool,
    /// How many glyphs stand for a known text, and how many do not.
    pub known: u64,
    pub unknown: u64,
}

pub(super) struct Interpreter<'a, 'b> {
    budget: &'b mut Budget,
    fonts: Fonts<'a>,
    /// The forms that are being drawn, the bytes of instructions that are held for them, and those that have no text.
    open: Vec<ObjectIdentifier>,
    held: usize,
    wordless: HashSet<ObjectIdentifier>,
    page: Page,
    layout: Layout,
    /// What the glyphs of the marked stretch stand for together, as those of a ligature or an Indic syllable do.
    actual_text: Option<String>,
}

/// What `q` saves and `Q` restores.
#[derive(Clone, Default)]
struct State<'a> {
    transform: Affine,
    font: Option<Font<'a>>,
    size: f64,
    letter_spacing: f64,
    word_spacing: f64,
    /// By how much glyphs are wider than their font has them.
    stretch: f64,
    leading: f64,
}

/// Where the next glyph goes, and where its line began.
#[derive(Default)]
struct Cursor {
    glyph: Affine,
    line: Affine,
}

impl Cursor {
    fn at(line: Affine) -> Self {
        Self { glyph: line, line }
    }

    fn next_line(&mut self, x: f64, y: f64) {
        *self = Self::at(self.line.pre_translate(Vec2::new(x, y)));
    }

    /// Moves on by `distance` in the direction of writing, which is up for a font that is written downwards.
    fn advance(&mut self, distance: f64, state: &State) {
        let is_vertical = state.font.as_ref().is_some_and(|font| !font.is_horizontal());
        let step =
            if is_vertical { Vec2::new(0.0, distance) } else { Vec2::new(distance * (1.0 + state.stretch), 0.0) };
        self.glyph = self.glyph.pre_translate(step);
    }
}

impl<'a, 'b> Interpreter<'a, 'b> {
    pub fn new(budget: &'b mut Budget) -> Self {
        let (open, held, wordless, page, layout, actual_text) = Default::default();
        Self { budget, fonts: Fonts::new(), open, held, wordless, page, layout, actual_text }
    }

    pub fn page(&mut self, page: &hayro_syntax::page::Page<'a>) -> Result<Page, Refusal> {
        let several = page.raw().get::<Array>(CONTENTS);
        let mut content = Vec::new();
        for stream in page.raw().get::<Stream>(CONTENTS).into_iter().chain(several.iter().flat_map(Array::filter_iter))
        {
            content.extend_from_slice(&self.budget.unpack(&stream, content.len())?);
            content.push(b'\n');
        }
        self.actual_text = None;
        self.run(&content, page.resources(), State::default())?;
        Ok(Page { text: std::mem::take(&mut self.layout).finish(), ..std::mem::take(&mut self.page) })
    }

    fn run(&mut self, content: &[u8], resources: &Resources<'a>, mut state: State<'a>) -> Result<(), Refusal> {
        let (mut instructions, mut saved, mut cursor) = (TypedIter::new(content), Vec::new(), Cursor::default());
        self.held += content.len();
        while let Some(instruction) = instructions.next() {
            match instruction {
                Op::SaveState(_) if saved.len() < MAX_SAVED => saved.push(state.clone()),
                Op::RestoreState(_) => state = saved.pop().unwrap_or(state),
                Op::Transform(it) => state.transform *= affine([it.0, it.1, it.2, it.3, it.4, it.5]),
                Op::TextFont(it) => {
                    (state.font, state.size) = (self.fonts.load(resources.get_font(it.0), self.budget)?, it.1.as_f64());
                }
                Op::CharacterSpacing(it) => state.letter_spacing = it.0.as_f64(),
                Op::WordSpacing(it) => state.word_spacing = it.0.as_f64(),
                Op::HorizontalScaling(it) => state.stretch = it.0.as_f64() / 100.0 - 1.0,
                Op::TextLeading(it) => state.leading = it.0.as_f64(),
                Op::BeginText(_) => cursor = Cursor::default(),
                Op::SetTextMatrix(it) => cursor = Cursor::at(affine([it.0, it.1, it.2, it.3, it.4, it.5])),
                Op::NextLine(it) => cursor.next_line(it.0.as_f64(), it.1.as_f64()),
                Op::NextLineAndSetLeading(it) => {
                    state.leading = -it.1.as_f64();
                    cursor.next_line(it.0.as_f64(), it.1.as_f64());
                }
                Op::NextLineUsingLeading(_) => cursor.next_line(0.0, -state.leading),
                Op::ShowText(it) => self.show(it.0, &state, &mut cursor)?,
                Op::NextLineAndShowText(it) => {
                    cursor.next_line(0.0, -state.leading);
                    self.show(it.0, &state, &mut cursor)?;
                }
                Op::ShowTextWithParameters(it) => {
                    (state.word_spacing, state.letter_spacing) = (it.0.as_f64(), it.1.as_f64());
                    cursor.next_line(0.0, -state.leading);
                    self.show(it.2, &state, &mut cursor)?;
                }
                Op::ShowTexts(it) => {
                    for item in it.0.iter::<Object>() {
                        match item {
                            Object::String(codes) => self.show(&codes, &state, &mut cursor)?,
                            Object::Number(back) => cursor.advance(-back.as_f64() / 1000.0 * state.size, &state),
                            _ => {}
                        }
                    }
                }
                Op::BeginMarkedContentWithProperties(it) => self.actual_text = actual_text(it.1, resources),
                Op::EndMarkedContent(_) => self.actual_text = None,
                Op::InlineImage(_) => self.page.has_picture = true,
                Op::XObject(it) => {
                    resources.get_x_object(it.0).map_or(Ok(()), |it| self.draw(&it, resources, &state))?
                }
                _ => {}
            }
        }
        self.held -= content.len();
        Ok(())
    }

    /// Draws a picture, or a form: a page within the page.
    fn draw(&mut self, object: &Stream<'a>, outer: &Resources<'a>, state: &State<'a>) -> Result<(), Refusal> {
        let (id, dict) = (object.obj_id(), object.dict());
        if dict.get::<Name>(SUBTYPE).as_deref() != Some(FORM) {
            self.page.has_picture = true;
            return Ok(());
        }
        if self.wordless.contains(&id) || self.open.contains(&id) || self.open.len() == MAX_FORMS {
            return Ok(());
        }
        let content = self.budget.unpack(object, self.held)?;
        // A chart may draw the same dot a million times.
        if [b"BT", b"BI", b"Do"].iter().all(|operator| memchr::memmem::find(&content, *operator).is_none()) {
            self.wordless.insert(id);
            return Ok(());
        }
        let own = dict.get::<Dict>(RESOURCES).map(Resources::new);
        let transform = state.transform * dict.get::<[f64; 6]>(MATRIX).map_or(Affine::IDENTITY, Affine::new);
        self.open.push(id);
        self.run(&content, own.as_ref().unwrap_or(outer), State { transform, ..state.clone() })?;
        self.open.pop();
        Ok(())
    }

    fn show(&mut self, codes: &object::String, state: &State, cursor: &mut Cursor) -> Result<(), Refusal> {
        let (codes, mut at) = (codes.as_bytes(), 0);
        let Some(font) = &state.font else {
            self.page.unknown += codes.len() as u64;
            return Ok(());
        };
        let forward = if font.is_horizontal() { Vec2::new(1.0, 0.0) } else { Vec2::new(0.0, -1.0) };
        while at < codes.len() {
            let code = font.read_code(codes, at);
            at += usize::from(code.len);
            let (text, is_drawn) = fonts::text_of(font, code);
            let text = self.actual_text.as_mut().map(std::mem::take).or(text);
            *(if text.is_some() { &mut self.page.known } else { &mut self.page.unknown }) += 1;

            let on_page = state.transform * cursor.glyph;
            let start = on_page * Point::ZERO;
            let scaled = |unit: Vec2| on_page * (unit * state.size).to_point() - start;
            let advance = font.code_advance(code) * state.size / f64::from(UNITS_PER_EM);
            cursor.advance(advance.x + advance.y, state);
            let width = start.distance(state.transform * cursor.glyph * Point::ZERO);
            let size = scaled(forward.turn_90()).length().max(if is_drawn { 2.0 * width } else { 0.0 });
            let direction = scaled(forward).normalize();
            self.layout.add(Glyph { text: text.unwrap_or_default(), start, direction, width, size });
            check_length(self.layout.bytes())?;

            let is_space = (code.value, code.len) == (32, 1);
            cursor.advance(state.letter_spacing + if is_space { state.word_spacing } else { 0.0 }, state);
        }
        Ok(())
    }
}

fn affine(numbers: [Number; 6]) -> Affine {
    Affine::new(numbers.map(|number| number.as_f64()))
}

fn actual_text(properties: &Object, resources: &Resources) -> Option<String> {
    // A byte-order mark overrides the encoding.
    let text = |dict: &Dict| Some(WINDOWS_1252.decode(dict.get::<object::String>(ACTUAL_TEXT)?.as_bytes()).0.into());
    match properties {
        Object::Dict(dict) => text(dict),
        Object::Name(name) => text(&resources.properties.get::<Dict>(name.as_ref())?),
        _ => None,
    }
}
