//! Tells the documents that are not plain text, and gets the text out of any.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use super::body::Body;
use super::{pdf, word};
use crate::import::Format;
use crate::import::input::{self, InputFile, Refusal, ZIP_MAGIC};

/// How far into a file viewers look for the start of a PDF.
const PDF_START_BYTES: usize = 1024;

/// [`Format::Pdf`] or [`Format::Docx`], if the file that begins with `head` is either. Other kinds of file are built on
/// both, so one that nobody named needs the extension too.
pub(in crate::import) fn packed_format(head: &[u8], file: &File, source: &InputFile) -> Option<Format> {
    let has_pdf = memchr::memmem::find(&head[..head.len().min(PDF_START_BYTES)], pdf::MAGIC);
    if has_pdf.is_some_and(|at| source.has_extension(&["pdf"]) || at == 0 && source.is_named) {
        return Some(Format::Pdf);
    }
    let is_word = match source.has_extension(&["docx", "docm"]) {
        true => head.starts_with(ZIP_MAGIC) || head.starts_with(word::COMPOUND_MAGIC),
        false if source.has_extension(&["doc"]) && head.starts_with(word::COMPOUND_MAGIC) => true,
        false => source.is_named && head.starts_with(ZIP_MAGIC) && word::is_in(file),
    };
    is_word.then_some(Format::Docx)
}

pub(in crate::import) fn is_pdf(head: &[u8]) -> bool {
    head.starts_with(pdf::MAGIC)
}

pub(super) fn body_of(format: Format, mut file: &File, source: &InputFile) -> Result<Body, Refusal> {
    file.rewind()?;
    match format {
        Format::Pdf => pdf::read(file),
        Format::Docx => word::read(file),
        _ => Ok(Body::new(format, input::whole(input::decode(file)?, source)?)),
    }
}

/// The text of the document at `path`, if it has any.
pub(super) fn text_at(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    let source = InputFile::new(path.to_owned(), path.to_owned(), true, &file.metadata().ok()?);
    let format = packed_format(&input::head_of(&file).ok()?, &file, &source).unwrap_or(Format::Text);
    body_of(format, &file, &source).ok().map(|body| body.text)
}
