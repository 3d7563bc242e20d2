//! The text of a Word file (ECMA-376), under its headings, as it reads with its tracked changes accepted.

mod styles;
mod xml;

use std::fs::File;
use std::io::{BufReader, Read, Seek};

use zip::ZipArchive;

use super::body::{Body, Place, check_length};
use crate::import::Format;
use crate::import::input::{self, Refusal};
use crate::import::report::Skip;
use styles::{Styles, is_in_outline};
use xml::{Node, attribute};

/// How a compound file begins: one of Word 97, or a newer one's encrypted wrapper.
pub(super) const COMPOUND_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
/// How much of one is searched for the name of its encrypted stream.
const MAX_COMPOUND_BYTES: u64 = 64 << 20;
/// What was deleted, moved away or formatted otherwise before; a drawing's second copy; tab stops; and ruby.
const LEFT_OUT: [&[u8]; 7] = [b"del", b"moveFrom", b"pPrChange", b"rPrChange", b"Fallback", b"tabs", b"rt"];

/// Whether a zip file is one of Word's.
pub(super) fn is_in(file: &File) -> bool {
    ZipArchive::new(BufReader::new(file)).is_ok_and(|archive| main_part(&archive).is_some())
}

pub(super) fn read(file: &File) -> Result<Body, Refusal> {
    if input::head_of(file)?.starts_with(COMPOUND_MAGIC) {
        return Err(refuse_compound(file)?);
    }
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    let main = main_part(&archive)
        .ok_or_else(|| Refusal::unsuitable(Skip::UnknownFormat, "unknown format: it holds no Word document"))?;
    let mut writer = Writer::new(Styles::read(&mut archive)?);
    for part in [main, "word/footnotes.xml", "word/endnotes.xml"] {
        writer.body.begin(Place::Heading(None));
        writer.is_after_heading = false;
        xml::read(&mut archive, part, &LEFT_OUT, |node| writer.take(node))?;
    }
    if writer.body.text.is_empty() && writer.pictures > 0 {
        return Err(Refusal::scanned());
    }
    writer.body.tally.skip(Skip::Media, writer.pictures);
    Ok(writer.body)
}

/// Word for the web uses the second name.
fn main_part(archive: &ZipArchive<impl Read + Seek>) -> Option<&'static str> {
    ["word/document.xml", "word/document2.xml"].into_iter().find(|name| archive.index_for_name(name).is_some())
}

fn refuse_compound(mut file: &File) -> Result<Refusal, Refusal> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_COMPOUND_BYTES).read_to_end(&mut bytes)?;
    let name = Vec::from_iter("EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes));
    Ok(match memchr::memmem::find(&bytes, &name) {
        Some(_) => Refusal::encrypted(),
        None => Refusal::unsuitable(Skip::Binary, "it is in the format of Word 97; save it as .docx"),
    })
}

#[derive(Default)]
struct Paragraph {
    text: String,
    is_heading: bool,
    is_item: bool,
}

struct Writer {
    styles: Styles,
    body: Body,
    pictures: u64,
    /// Those that are open. A text box has paragraphs within a paragraph.
    paragraphs: Vec<Paragraph>,
    /// How many tables are open, and the outermost one's row so far.
    tables: usize,
    row: String,
    is_in_text: bool,
    is_hidden: bool,
    is_after_heading: bool,
}

impl Writer {
    fn new(styles: Styles) -> Self {
        let (pictures, paragraphs, tables, row, is_in_text, is_hidden, is_after_heading) = Default::default();
        let body = Body::new(Format::Docx, String::new());
        Self { styles, body, pictures, paragraphs, tables, row, is_in_text, is_hidden, is_after_heading }
    }

    fn take(&mut self, node: Node) -> Result<(), Refusal> {
        match (node, self.paragraphs.last_mut()) {
            (Node::Open(b"p", _), _) => self.paragraphs.push(Paragraph::default()),
            (Node::Close(b"p"), _) => return self.end_paragraph(),
            (Node::Open(b"pStyle", tag), Some(paragraph)) => {
                paragraph.is_heading = attribute(tag, b"val").is_some_and(|id| self.styles.is_heading(&id));
            }
            (Node::Open(b"outlineLvl", tag), Some(paragraph)) => paragraph.is_heading = is_in_outline(tag),
            (Node::Open(b"numId", tag), Some(paragraph)) => {
                paragraph.is_item = attribute(tag, b"val").is_some_and(|list| list != "0");
            }
            (Node::Open(b"r", _), _) => self.is_hidden = false,
            (Node::Open(b"vanish", tag), _) => {
                self.is_hidden = !matches!(attribute(tag, b"val").as_deref(), Some("0" | "false" | "off"));
            }
            (Node::Open(b"t", _), _) => self.is_in_text = true,
            (Node::Close(b"t"), _) => self.is_in_text = false,
            (Node::Text(text), _) if self.is_in_text => return self.write(&text.replace(['\r', '\n'], " ")),
            (Node::Open(b"tab" | b"ptab", _), _) => return self.write("\t"),
            (Node::Open(b"br" | b"cr", _), _) => return self.write("\n"),
            (Node::Open(b"noBreakHyphen", _), _) => return self.write("-"),
            (Node::Open(b"blip" | b"imagedata", _), _) => self.pictures += 1,
            (Node::Open(b"tbl", _), _) => self.tables += 1,
            (Node::Close(b"tbl"), _) => {
                self.tables -= 1;
                self.body.end_paragraph();
            }
            (Node::Close(b"tc"), _) => self.row.push_str("| "),
            (Node::Close(b"tr"), _) if self.tables == 1 => {
                let row = std::mem::take(&mut self.row);
                self.is_after_heading = false;
                return self.body.push(row.trim_end_matches(['|', ' ']), "\n");
            }
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, text: &str) -> Result<(), Refusal> {
        let Some(paragraph) = self.paragraphs.last_mut().filter(|_| !self.is_hidden) else { return Ok(()) };
        paragraph.text.push_str(text);
        check_length(self.row.len() + self.paragraphs.iter().map(|it| it.text.len()).sum::<usize>())
    }

    fn end_paragraph(&mut self) -> Result<(), Refusal> {
        let Paragraph { text, is_heading, is_item } = self.paragraphs.pop().unwrap_or_default();
        let one_line = || Vec::from_iter(text.split_whitespace()).join(" ");
        if text.trim().is_empty() {
            return Ok(());
        }
        if self.tables > 0 {
            self.row.extend([&one_line(), " "]);
            return Ok(());
        }
        let was_after_heading = std::mem::replace(&mut self.is_after_heading, is_heading);
        if !is_heading {
            return self.body.push(&format!("{}{text}", if is_item { "- " } else { "" }), "\n\n");
        }
        // A chapter's heading goes with its first section's, and is no passage by itself.
        let place = Place::Heading(Some(self.body.next_line()));
        match self.body.sections.last_mut().filter(|_| was_after_heading) {
            Some(section) => section.place = place,
            None => self.body.begin(place),
        }
        self.body.push(&one_line(), "\n\n")
    }
}
