//! Cuts a stream of JSON into records, in bounded memory: lines, or the items of a top-level array.

mod salvage;

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::{self, Deserializer as _, IgnoredAny, SeqAccess};
use serde_json::Value;
use serde_json::value::RawValue;

/// Bytes in one record: a line, or a conversation of an export.
pub(super) const MAX_RECORD_BYTES: u64 = 64 << 20;
/// Values in one record. Parsed, each takes about a hundred bytes, however short it was.
const MAX_RECORD_VALUES: usize = 2_000_000;

/// A place between two lines.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, Deserialize)]
pub(super) struct LineOffset {
    pub bytes: u64,
    pub lines: u64,
}

/// One record, or why it could not be read.
#[derive(Debug)]
pub(super) struct Record {
    /// The line on which it begins, or on which its fault is.
    pub line: u64,
    pub bytes: u64,
    pub value: Result<Value, Malformed>,
    /// Where reading could go on from later. Only a whole line has such a place.
    pub end: Option<LineOffset>,
}

#[derive(Debug)]
pub(super) struct Malformed {
    pub cause: String,
    /// Whether it is a last line with no line end, which its writer may yet finish.
    pub is_unfinished: bool,
    /// The line, if it is one and within the limit.
    line: Vec<u8>,
}

impl Malformed {
    fn new(cause: String) -> Self {
        Self { cause, is_unfinished: false, line: Vec::new() }
    }

    /// The whole records that the line holds all the same, and whether it holds nothing else.
    pub fn salvage(&self) -> (Vec<Value>, bool) {
        let (records, is_all) = salvage::records(&self.line, |text| parse(text).ok());
        (records, is_all && !self.line.is_empty())
    }
}

/// Whether a file that begins with `head` begins with a JSON object, alone or in an array.
pub(super) fn begins_with_object(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    (marks.next(), marks.next()) == (Some(&b'{'), Some(&b'"'))
}

/// Whether a file that begins with `head` has a record a line, rather than values that are spread over lines.
pub(super) fn is_lines(head: &[u8]) -> bool {
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    match lines.next().map(<[u8]>::trim_ascii_start) {
        Some([b'[', ..]) => false,
        // The first line may be the broken one, so the second has a say.
        Some(first @ [b'{', ..]) => {
            first.ends_with(b"}") || head.contains(&0) || lines.next().is_none_or(|next| next.starts_with(b"{"))
        }
        _ => true,
    }
}

/// Hands `take` each line that is not blank. A bad line costs only itself.
pub(super) fn read_lines(
    mut input: impl BufRead,
    mut place: LineOffset,
    mut take: impl FnMut(Record) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let mut length = input.by_ref().take(MAX_RECORD_BYTES + 1).read_until(b'\n', &mut buffer)? as u64;
        if length == 0 {
            return Ok(());
        }
        let is_too_long = length > MAX_RECORD_BYTES;
        if is_too_long && !buffer.ends_with(b"\n") {
            length += input.skip_until(b'\n')? as u64;
        }
        let (line, is_ended) = (place.lines + 1, is_too_long || buffer.ends_with(b"\n"));
        place = LineOffset { bytes: place.bytes + length, lines: place.lines + u64::from(is_ended) };
        // Files that were joined together have a byte-order mark where each began.
        let text = buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&buffer).trim_ascii_end();
        let value = match std::str::from_utf8(text) {
            _ if is_too_long => Err(too_long()),
            Ok("") => continue,
            Ok(text) => parse(text),
            Err(error) => Err(format!("byte {} is not UTF-8; save the file as UTF-8", error.valid_up_to() + 1)),
        };
        let end = (is_ended || value.is_ok()).then_some(place);
        let value = value.map_err(|cause| Malformed {
            cause,
            is_unfinished: !is_ended,
            line: if is_too_long { Vec::new() } else { text.to_vec() },
        });
        if take(Record { line, bytes: length, value, end }).is_break() {
            return Ok(());
        }
    }
}

/// Hands `take` each top-level value, or each item of those that are arrays. Broken syntax is the last record, since
/// nothing says where the next would begin.
pub(super) fn read_values(input: impl BufRead, take: impl FnMut(Record) -> ControlFlow<()>) -> io::Result<()> {
    let meter = Meter::default();
    let mut input = Metered { input, meter: &meter };
    let mut items = Items { meter: &meter, take, is_stopped: false };
    while let Some(first) = input.skip_white_space()? {
        let lines_before = meter.lines.get();
        let mut json = serde_json::Deserializer::from_reader(&mut input);
        let read = match first {
            b'[' => json.deserialize_seq(&mut items),
            _ => Box::<RawValue>::deserialize(&mut json).and_then(|raw| items.hand_over(&raw)),
        };
        let Err(error) = read else { continue };
        let (line, cause) = match error {
            _ if items.is_stopped => return Ok(()),
            _ if meter.record_bytes.get() > MAX_RECORD_BYTES => (meter.lines.get() + 1, too_long()),
            error if error.is_io() => return Err(error.into()),
            error => (lines_before + error.line().max(1) as u64, describe(&error)),
        };
        let value = Err(Malformed::new(format!("{cause}; the file was read no further")));
        let _last = (items.take)(Record { line, bytes: 0, value, end: None });
        break;
    }
    Ok(())
}

#[derive(Default)]
struct Meter {
    lines: Cell<u64>,
    record_bytes: Cell<u64>,
}

/// Counts what serde_json reads, which it does byte by byte, and stops it in a record that is too long.
struct Metered<'a, R> {
    input: R,
    meter: &'a Meter,
}

impl<R: BufRead> Metered<'_, R> {
    /// Returns the next byte that is not white space, and leaves it unread.
    fn skip_white_space(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.input.fill_buf()?.first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => {
                    self.meter.lines.update(|lines| lines + u64::from(byte == b'\n'));
                    self.input.consume(1);
                }
                next => return Ok(next),
            }
        }
    }
}

impl<R: BufRead> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some(&byte)) = (buffer.first_mut(), self.input.fill_buf()?.first()) else { return Ok(0) };
        *slot = byte;
        self.input.consume(1);
        self.meter.lines.update(|lines| lines + u64::from(byte == b'\n'));
        self.meter.record_bytes.update(|bytes| bytes + 1);
        if self.meter.record_bytes.get() > MAX_RECORD_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(1) }
    }
}

struct Items<'a, F> {
    meter: &'a Meter,
    take: F,
    is_stopped: bool,
}

impl<F: FnMut(Record) -> ControlFlow<()>> Items<'_, F> {
    fn hand_over<E: de::Error>(&mut self, raw: &RawValue) -> Result<(), E> {
        let bytes = self.meter.record_bytes.take();
        let line = (self.meter.lines.get() + 1).saturating_sub(raw.get().matches('\n').count() as u64);
        let value = parse(raw.get()).map_err(Malformed::new);
        self.is_stopped = (self.take)(Record { line, bytes, value, end: None }).is_break();
        if self.is_stopped { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'de, F: FnMut(Record) -> ControlFlow<()>> de::Visitor<'de> for &mut Items<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(raw) = items.next_element::<Box<RawValue>>()? {
            self.hand_over(&raw)?;
        }
        Ok(())
    }
}

/// Parses one record. Half an emoji, which JavaScript writes when it cuts a string, becomes U+FFFD.
pub(super) fn parse(text: &str) -> Result<Value, String> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})";
        Regex::new(pattern).expect("the pattern is valid")
    });
    if text.len() > 2 * MAX_RECORD_VALUES && count_values(text) > MAX_RECORD_VALUES {
        return Err(format!("the record holds more than {MAX_RECORD_VALUES} values"));
    }
    let parsed = serde_json::from_str(text).or_else(|_| {
        // Skipping over a value checks all its syntax but the pairing of escapes.
        serde_json::from_str::<IgnoredAny>(text)?;
        let mend = |escape: &Captures| escape.get(1).map_or(&escape[0], |_| r"\ufffd").to_owned();
        serde_json::from_str(&ESCAPES.replace_all(text, mend))
    });
    parsed.map_err(|error| describe(&error) + habit(text, &error).unwrap_or_default())
}

/// Names the fault of one line, if it is something that people and scripts often take for JSON.
fn habit(line: &str, error: &serde_json::Error) -> Option<&'static str> {
    let (before, rest) = line.split_at_checked(error.column().checked_sub(1).filter(|_| error.line() == 1)?)?;
    let begins = |marks: &[&str]| marks.iter().any(|mark| rest.starts_with(mark));
    let habits = [
        (begins(&["NaN", "Infinity"]), "; JSON has no NaN or Infinity"),
        (begins(&["//", "/*", "#"]), "; JSON has no comments"),
        (begins(&["```"]), "; take out the Markdown fence"),
        (begins(&["}", "]"]) && before.trim_end().ends_with(','), "; take out the comma before it"),
        (before.ends_with('\r'), "; end lines with LF or CRLF, not CR alone"),
    ];
    habits.into_iter().find_map(|(is_it, advice)| is_it.then_some(advice))
}

/// Counts the commas and opening brackets outside strings.
fn count_values(text: &str) -> usize {
    let (mut bytes, mut is_quoted, mut count) = (text.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b',' | b'[' | b'{' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}

fn too_long() -> String {
    format!("the record is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20)
}

/// The error without serde_json's line, which counts from the start of the record.
fn describe(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.trim_end_matches(&format!(" at line {} column {}", error.line(), error.column())) {
        "recursion limit exceeded" => "the record nests deeper than the limit of 127 levels".to_owned(),
        _ if error.is_eof() => "invalid JSON: it ends in the middle of a value".to_owned(),
        cause => format!("invalid JSON at column {}: {cause}", error.column()),
    }
}

#[cfg(test)]
mod tests;
