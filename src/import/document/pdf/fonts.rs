//! A PDF's fonts, which say what text a glyph stands for and how wide it is.

use std::collections::HashSet;
use std::sync::Arc;

use hayro_cmap::BfString;
use hayro_font::{CMapResolverFn, CharCode, Font, FontCache, FontGlyph, FontQuery, FontResolverFn, StandardFont};
use hayro_syntax::object::dict::keys::{
    CID_TO_GID_MAP, DESCENDANT_FONTS, ENCODING, FONT_DESC, FONT_FILE, FONT_FILE2, FONT_FILE3, TO_UNICODE, USE_CMAP,
};
use hayro_syntax::object::{Dict, Object, ObjectIdentifier};

use super::budget::Budget;
use crate::import::input::Refusal;

/// The entries that lead from a font to the streams that it is loaded from.
const PARTS: [&[u8]; 9] =
    [TO_UNICODE, ENCODING, USE_CMAP, DESCENDANT_FONTS, CID_TO_GID_MAP, FONT_DESC, FONT_FILE, FONT_FILE2, FONT_FILE3];
/// hayro follows no longer chain of them.
const MAX_DEPTH: usize = 20;

pub(super) struct Fonts<'a> {
    cache: FontCache<'a>,
    charged: HashSet<ObjectIdentifier>,
    programs: FontResolverFn,
    maps: CMapResolverFn,
}

impl<'a> Fonts<'a> {
    pub fn new() -> Self {
        let programs: FontResolverFn = Arc::new(|query| match query {
            FontQuery::Standard(font) => Some(font.get_font_data()),
            FontQuery::Fallback(wanted) => Some(wanted.pick_standard_font().get_font_data()),
        });
        Self { cache: FontCache::new(), charged: HashSet::new(), programs, maps: Arc::new(hayro_cmap::load_embedded) }
    }

    /// None if it is damaged. For one that the page does not define, viewers take Helvetica.
    pub fn load(&mut self, font: Option<Dict<'a>>, budget: &mut Budget) -> Result<Option<Font<'a>>, Refusal> {
        let Some(font) = font else { return Ok(self.cache.standard_font(StandardFont::Helvetica, &self.programs)) };
        self.charge(&font, 0, budget)?;
        Ok(self.cache.font(&font, &self.programs, &self.maps))
    }

    fn charge(&mut self, dict: &Dict<'a>, depth: usize, budget: &mut Budget) -> Result<(), Refusal> {
        for key in PARTS.iter().filter(|_| depth < MAX_DEPTH) {
            if dict.get_ref(key).is_some_and(|part| !self.charged.insert(part.into())) {
                continue;
            }
            let inner = match dict.get::<Object>(key) {
                Some(Object::Stream(stream)) => budget.keep(&stream).map(|()| Some(stream.dict().clone()))?,
                Some(Object::Array(descendants)) => descendants.iter::<Dict>().next(),
                other => other.and_then(Object::into_dict),
            };
            inner.map_or(Ok(()), |inner| self.charge(&inner, depth + 1, budget))?;
        }
        Ok(())
    }
}

/// The text that a code stands for, if the font says; and whether its glyph is drawn by the file, to no fixed scale.
pub(super) fn text_of(font: &Font, code: CharCode) -> (Option<String>, bool) {
    let (text, is_drawn) = match font.glyph(font.map_code(code), code) {
        FontGlyph::Outline(glyph) => (glyph.as_unicode(), false),
        FontGlyph::Type3(glyph) => (glyph.as_unicode(), true),
    };
    let text = text.map(|text| match text {
        BfString::Char(letter) => letter.to_string(),
        BfString::String(letters) => letters,
    });
    (text, is_drawn)
}
