//! A document's text, with the pages or headings that divide it.

use crate::import::input::{MAX_TEXT_BYTES, Refusal};
use crate::import::report::{Skip, Tally};
use crate::import::{Format, recalled};
use crate::redact::{self, private};

pub(super) struct Body {
    pub format: Format,
    pub text: String,
    /// In order. A text file has none, and its passages are placed by their lines.
    pub sections: Vec<Section>,
    /// What was left out of the text.
    pub tally: Tally,
    /// How many secrets were replaced in it.
    pub secrets: usize,
    lines: usize,
}

/// A stretch that no passage reaches beyond. It is placed by lines, counted from 0, since redaction keeps those.
pub(super) struct Section {
    pub line: usize,
    pub place: Place,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Page(usize),
    /// Under the heading on this line, or under none.
    Heading(Option<usize>),
}

impl Body {
    pub fn new(format: Format, text: String) -> Self {
        let (sections, tally, secrets) = Default::default();
        Self { format, lines: text.matches('\n').count(), text, sections, tally, secrets }
    }

    /// Takes out what is not to be stored. Before it is split, or a private key could be cut into pieces that no longer
    /// look like one.
    pub fn cleanse(&mut self, redacts: bool) {
        self.tally.skip(Skip::Private, private::hide_keeping_lines(&mut self.text) as u64);
        self.secrets = if redacts { redact::redact_keeping_lines(&mut self.text) } else { 0 };
        self.tally.skip(Skip::Recalled, recalled::blank_out(&mut self.text).into());
    }

    /// The line on which the next paragraph begins.
    pub fn next_line(&self) -> usize {
        self.lines
    }

    pub fn begin(&mut self, place: Place) {
        self.sections.push(Section { line: self.lines, place });
    }

    /// Adds `text`, and then `gap`, unless it is blank.
    pub fn push(&mut self, text: &str, gap: &str) -> Result<(), Refusal> {
        check_length(self.text.len() + text.len())?;
        if !text.trim().is_empty() {
            self.text.extend([text.trim_end(), gap]);
            self.lines += text.trim_end().matches('\n').count() + gap.matches('\n').count();
        }
        Ok(())
    }

    /// Leaves a blank line after the lines so far.
    pub fn end_paragraph(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
            self.lines += 1;
        }
    }
}

pub(super) fn check_length(bytes: usize) -> Result<(), Refusal> {
    if bytes as u64 <= MAX_TEXT_BYTES {
        return Ok(());
    }
    let cause = format!("its text is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    Err(Refusal::unsuitable(Skip::TooLarge, cause))
}
