//! Bounds what a PDF unpacks to. hayro unpacks a stream whole and without a limit, so each is measured first.

use std::borrow::Cow;

use flate2::{Decompress, FlushDecompress, Status};
use hayro_syntax::Filter;
use hayro_syntax::object::dict::keys::{FIRST, W};
use hayro_syntax::object::{FromBytes, Stream};

use crate::import::input::{Refusal, allowance, past_the_allowance};

/// What may be in memory at once, unpacked: of a page's instructions, and again of the file's fonts and tables.
const MAX_HELD_BYTES: u64 = 256 << 20;
/// What a stream that cannot be measured may come to at the very worst. Real ones come to a hundredth of their worst.
const MAX_WORST_BYTES: u64 = 1 << 30;
/// Opening a stream costs about as much as reading this many bytes, which bounds forms that only draw forms.
const OPENING_BYTES: u64 = 256;

pub(super) struct Budget {
    /// Bytes that may yet be unpacked. A stream counts each time that it is.
    left: u64,
    /// Those that stay until the file is closed.
    kept: u64,
}

impl Budget {
    /// Charges the tables that hayro unpacks by itself, when it opens the file or looks an object up.
    pub fn for_file(bytes: &[u8]) -> Result<Self, Refusal> {
        let mut budget = Self { left: allowance(bytes.len() as u64), kept: 0 };
        let objects = memchr::memmem::find_iter(bytes, b"obj").filter(|&at| !bytes[..at].ends_with(b"end"));
        for stream in objects.filter_map(|at| Stream::from_bytes(bytes[at + 3..].trim_ascii_start())) {
            // Any stream can be passed off as a table, and one that is packed twice has no bound of its own.
            let is_packed_twice = stream.filters().iter().filter(|&&filter| worst_ratio(filter) > 4).count() > 1;
            if is_packed_twice || [FIRST, W].iter().any(|key| stream.dict().contains_key(key)) {
                budget.keep(&stream)?;
            }
        }
        Ok(budget)
    }

    /// Charges a stream that hayro is about to unpack and keep.
    pub fn keep(&mut self, stream: &Stream) -> Result<(), Refusal> {
        self.kept += self.charge(stream, self.kept)?;
        Ok(())
    }

    /// Unpacks a stream of instructions, while `held` bytes of others are in memory. One that is damaged has none.
    pub fn unpack<'a>(&mut self, stream: &Stream<'a>, held: usize) -> Result<Cow<'a, [u8]>, Refusal> {
        self.charge(stream, held as u64)?;
        Ok(stream.decoded_data().unwrap_or_default())
    }

    fn charge(&mut self, stream: &Stream, held: u64) -> Result<u64, Refusal> {
        let room = MAX_HELD_BYTES.saturating_sub(held);
        let Size { measured, worst } = Size::of(stream, self.left.min(room));
        if measured.max(OPENING_BYTES) > self.left || worst > MAX_WORST_BYTES {
            return Err(Refusal::Unreadable(format!("it unpacks {}", past_the_allowance())));
        }
        if measured > room {
            let limit = MAX_HELD_BYTES >> 20;
            return Err(Refusal::Unreadable(format!("a page, or its fonts, unpack past the limit of {limit} MiB")));
        }
        self.left -= measured.max(OPENING_BYTES);
        Ok(measured)
    }
}

/// What a stream unpacks to.
struct Size {
    /// As far as its filters could be followed.
    measured: u64,
    worst: u64,
}

impl Size {
    /// Stops measuring once it is past `limit`.
    fn of(stream: &Stream, limit: u64) -> Self {
        let (mut data, filters) = (stream.raw_data(), stream.filters());
        let mut rest = filters.strip_prefix(&[Filter::Crypt]).unwrap_or(&filters);
        if let [first @ (Filter::Ascii85Decode | Filter::AsciiHexDecode), others @ ..] = rest {
            (data, rest) = (from_ascii(&data, *first).into(), others);
        }
        let (mut measured, mut worst) = (data.len() as u64, data.len() as u64);
        if let [Filter::FlateDecode, others @ ..] = rest {
            let (inflated, unread) = inflate(&data, limit);
            (measured, worst, rest) = (inflated, inflated + unread * worst_ratio(Filter::FlateDecode), others);
        }
        Self { measured, worst: rest.iter().fold(worst, |size, &filter| size.saturating_mul(worst_ratio(filter))) }
    }
}

/// Pictures are never decoded.
fn worst_ratio(filter: Filter) -> u64 {
    match filter {
        Filter::LzwDecode => 2731,
        Filter::FlateDecode => 1032,
        Filter::RunLengthDecode => 64,
        Filter::Ascii85Decode => 4,
        _ => 1,
    }
}

/// hayro decodes only whole streams, so this makes one with that filter alone.
fn from_ascii(data: &[u8], filter: Filter) -> Vec<u8> {
    let head = format!(
        "<</Filter/{}/Length {}>>stream\n",
        if filter == Filter::Ascii85Decode { "A85" } else { "AHx" },
        data.len()
    );
    let stream = [head.as_bytes(), data, b"\nendstream"].concat();
    Stream::from_bytes(&stream).and_then(|it| it.decoded_data().ok()).unwrap_or_default().into_owned()
}

/// How many bytes `data` inflates to, and how many of its own were left unread, since it is damaged or encrypted.
fn inflate(data: &[u8], limit: u64) -> (u64, u64) {
    let data = match data {
        [method, flags, rest @ ..] if method & 0x0f == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0 => rest,
        _ => data,
    };
    let (mut inflater, mut scrap) = (Decompress::new(false), [0; 32 << 10]);
    while inflater.total_out() <= limit {
        match inflater.decompress(&data[inflater.total_in() as usize..], &mut scrap, FlushDecompress::None) {
            Ok(Status::Ok) => {}
            Ok(Status::StreamEnd | Status::BufError) => break,
            Err(_) => return (inflater.total_out(), data.len() as u64 - inflater.total_in()),
        }
    }
    (inflater.total_out(), 0)
}
