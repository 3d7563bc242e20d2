//! Which of a Word file's styles are headings. Their ids differ by language, but their names and outline levels do not.

use std::collections::HashMap;
use std::io::{Read, Seek};

use quick_xml::events::BytesStart;
use zip::ZipArchive;

use super::xml::{self, Node, attribute};
use crate::import::input::Refusal;

/// Word allows about 4,000.
const MAX_STYLES: usize = 20_000;
/// How far one style's bases are followed, which may go in a circle.
const MAX_BASES: usize = 16;

#[derive(Default)]
pub(super) struct Styles(HashMap<String, Style>);

#[derive(Default)]
struct Style {
    /// Unless it is as its base is.
    is_heading: Option<bool>,
    base: Option<String>,
}

impl Styles {
    pub fn read(archive: &mut ZipArchive<impl Read + Seek>) -> Result<Self, Refusal> {
        let (mut styles, mut id, mut style) = (HashMap::new(), None, Style::default());
        xml::read(archive, "word/styles.xml", &[], |node| {
            match node {
                Node::Open(b"style", tag) => (id, style) = (attribute(tag, b"styleId"), Style::default()),
                Node::Open(b"name", tag) if attribute(tag, b"val").is_some_and(|it| names_a_heading(&it)) => {
                    style.is_heading = Some(true);
                }
                Node::Open(b"outlineLvl", tag) => style.is_heading = Some(is_in_outline(tag)),
                Node::Open(b"basedOn", tag) => style.base = attribute(tag, b"val"),
                Node::Close(b"style") if styles.len() < MAX_STYLES => {
                    styles.extend(id.take().map(|id| (id, std::mem::take(&mut style))));
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(Self(styles))
    }

    pub fn is_heading(&self, id: &str) -> bool {
        let Some(style) = self.0.get(id) else { return names_a_heading(id) };
        let bases = std::iter::successors(Some(style), |style| self.0.get(style.base.as_ref()?));
        bases.take(MAX_BASES).find_map(|style| style.is_heading).unwrap_or_default()
    }
}

/// Level 9 is the body's.
pub(super) fn is_in_outline(level: &BytesStart) -> bool {
    attribute(level, b"val").is_some_and(|level| level != "9")
}

fn names_a_heading(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "title" || name.strip_prefix("heading").is_some_and(|level| level.trim().parse::<u8>().is_ok())
}
