//! The text of a PDF, page by page.
//!
//! hayro parses the file and its fonts. [`content`] follows a page's instructions to where each glyph stands, [`layout`]
//! makes words and paragraphs of those, and the [`budget`] keeps a small file from unpacking to a large one.

mod budget;
mod content;
mod fonts;
mod layout;

use std::fs::File;
use std::io::Read;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hayro_syntax::{LoadPdfError, Pdf};
use memchr::memmem;

use super::body::{Body, Place};
use crate::import::Format;
use crate::import::input::Refusal;
use crate::import::report::Skip;
use budget::Budget;
use content::{Interpreter, Page};

pub(super) const MAGIC: &[u8] = b"%PDF-";
/// The file is held in memory while it is read.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// A picture with no more text than this is a scan, with a scanner's stamp.
const STAMP_BYTES: usize = 40;
/// How long one page may take. Most take milliseconds.
const PATIENCE: Duration = Duration::from_secs(60);
/// The parser recurses as deep as objects nest.
const STACK_BYTES: usize = 32 << 20;

pub(super) fn read(file: &File) -> Result<Body, Refusal> {
    if file.metadata()?.len() > MAX_FILE_BYTES {
        let cause = format!("it is larger than the limit of {} MiB for a PDF", MAX_FILE_BYTES >> 20);
        return Err(Refusal::unsuitable(Skip::TooLarge, cause));
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;

    // What is left could often be read, but a half-copied file would then withdraw the passages of its other half.
    if is_cut_short(&bytes) {
        return Err(damaged("it is cut short"));
    }

    let mut body = Body::new(Format::Pdf, String::new());
    let (mut pictures, mut known, mut unknown) = (0, 0, 0);
    let take = |page: Page| {
        pictures += u64::from(page.has_picture && page.text.len() <= STAMP_BYTES);
        (known, unknown) = (known + page.known, unknown + page.unknown);
        let number = body.sections.len() + 1;
        body.begin(Place::Page(number));
        body.push(without_page_number(&page.text, number), "\n\n")
    };
    apart(PATIENCE, move |send| read_pages(bytes, send), take)?;
    if unknown > known {
        let cause = "its fonts do not say which letters they draw; run OCR on it first";
        return Err(Refusal::unsuitable(Skip::UnknownEncoding, cause));
    }
    if body.text.is_empty() {
        return Err(Refusal::scanned());
    }
    body.tally.skip(Skip::Scanned, pictures);
    Ok(body)
}

/// Front matter may go uncounted, so a last line that is any number up to the page's own is taken for that.
fn without_page_number(text: &str, page: usize) -> &str {
    let numbered =
        text.trim_end().rsplit_once('\n').filter(|(_, last)| last.trim().parse().is_ok_and(|it: usize| it <= page));
    numbered.map_or(text, |(rest, _)| rest.trim_end())
}

fn is_cut_short(bytes: &[u8]) -> bool {
    let end = &bytes[memmem::rfind(bytes, b"endobj").unwrap_or_default()..];
    ["%%EOF", "startxref", "trailer"].iter().all(|mark| memmem::find(end, mark.as_bytes()).is_none())
}

/// Hands `send` each page, for as long as it wants more.
fn read_pages(bytes: Vec<u8>, send: &dyn Fn(Page) -> bool) -> Result<(), Refusal> {
    let mut budget = Budget::for_file(&bytes)?;
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Refusal::encrypted(),
        LoadPdfError::Invalid => damaged("no pages can be found in it"),
    })?;
    let mut interpreter = Interpreter::new(&mut budget);
    for page in pdf.pages().iter() {
        if !send(interpreter.page(page)?) {
            break;
        }
    }
    Ok(())
}

/// Runs `work` on a thread of its own, so that a panic or an endless loop in the parser costs only this file.
///
/// A thread cannot be stopped. One that sends nothing within `patience` is left to itself, and ends when it next sends.
fn apart<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce(&dyn Fn(T) -> bool) -> Result<(), Refusal> + Send + 'static,
    mut take: impl FnMut(T) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let (sender, receiver) = mpsc::sync_channel(1);
    let builder = thread::Builder::new().name("annals-pdf".to_owned()).stack_size(STACK_BYTES);
    let thread = builder.spawn(move || work(&|item| sender.send(item).is_ok()))?;
    loop {
        match receiver.recv_timeout(patience) {
            Ok(item) => take(item)?,
            Err(RecvTimeoutError::Timeout) => {
                return Err(damaged(&format!("a page took longer than the limit of {} seconds", patience.as_secs())));
            }
            Err(RecvTimeoutError::Disconnected) => {
                return thread.join().unwrap_or_else(|_| Err(damaged("the parser failed on it")));
            }
        }
    }
}

fn damaged(sign: &str) -> Refusal {
    Refusal::Unreadable(format!("the PDF is damaged: {sign}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parser_that_panics_is_an_error() {
        let read = apart(PATIENCE, |_| panic!("out of bounds"), |()| Ok(()));
        assert!(matches!(read, Err(Refusal::Unreadable(cause)) if cause.contains("the parser failed")));
    }

    #[test]
    fn a_parser_that_never_returns_is_left_behind() {
        let (_keep_waiting, never) = mpsc::channel::<()>();
        let read = apart(Duration::from_millis(1), move |_| never.recv().or(Ok(())), |()| Ok(()));
        assert!(matches!(read, Err(Refusal::Unreadable(cause)) if cause.contains("took longer")));
    }
}
