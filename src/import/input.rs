//! A file that is being imported, and the ways in which it can be turned down.

use std::fs::{File, Metadata};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use annals_schemas::Time;
use encoding_rs_io::DecodeReaderBytesBuilder;
use zip::result::ZipError;

use super::Format;
use super::report::Skip;
use crate::error::Error;

/// Bytes from which a file's kind is told.
const HEAD_BYTES: u64 = 8 << 10;
pub(super) const MAX_TEXT_BYTES: u64 = 16 << 20;
pub(super) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
pub(super) const ZSTD_MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";
/// How many times its packed size something may unpack to. Exports reach about ten.
const MAX_RATIO: u64 = 250;
/// Bytes that may be unpacked at any ratio.
const ALWAYS_ALLOWED: u64 = 16 << 20;

pub(super) struct InputFile {
    /// The path as the user would know it, for messages.
    pub shown: PathBuf,
    /// The canonical path.
    pub path: PathBuf,
    /// Whether the user asked for this very file, rather than a folder or archive that holds it.
    pub is_named: bool,
    pub modified: Time,
    pub bytes: u64,
}

impl InputFile {
    pub fn new(shown: PathBuf, path: PathBuf, is_named: bool, file: &Metadata) -> Self {
        Self { shown, path, is_named, modified: time_of(file), bytes: file.len() }
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        has_extension(&self.path, extensions)
    }
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// What merely cannot be reached is not gone.
pub(super) fn is_gone(path: &Path) -> bool {
    path.metadata().is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}

/// A file's time, where the file system keeps one that makes sense; otherwise now.
fn time_of(file: &Metadata) -> Time {
    let micros =
        file.modified().ok().and_then(|time| i64::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_micros()).ok());
    micros.and_then(|micros| Time::from_unix_micros(micros, 0).ok()).unwrap_or_else(Time::now)
}

/// Why a file was not imported, or not to its end.
#[derive(Debug)]
pub(super) enum Refusal {
    /// It is nothing that can be imported: a problem if it was named, and otherwise only counted.
    Unsuitable { reason: Skip, line: Option<u64>, cause: String },
    /// It could not be read, which is always a problem.
    Unreadable(String),
    /// The store failed, which ends the import.
    Store(Error),
}

impl Refusal {
    pub fn unsuitable(reason: Skip, cause: impl Into<String>) -> Self {
        Self::Unsuitable { reason, line: None, cause: cause.into() }
    }

    pub fn mismatch(found: Format, wanted: Format) -> Self {
        Self::unsuitable(Skip::UnknownFormat, format!("its format is {found}, not {wanted}"))
    }

    pub fn encrypted() -> Self {
        Self::unsuitable(Skip::Encrypted, "it is encrypted; save a copy without the password")
    }

    pub fn scanned() -> Self {
        Self::unsuitable(Skip::Scanned, "it has no text; if it is a scan, run OCR on it first")
    }

    pub fn is_unsuitable(&self) -> bool {
        matches!(self, Self::Unsuitable { .. })
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(format!("cannot read it: {error}"))
    }
}

impl From<ZipError> for Refusal {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Self::encrypted(),
            _ => Self::Unreadable(format!("cannot unzip it: {error}")),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

/// Bytes as UTF-8, without a byte-order mark, whose beginning can be looked at first.
pub(super) struct Text<R> {
    pub head: Vec<u8>,
    rest: R,
}

pub(super) fn decode(bytes: impl Read) -> io::Result<Text<impl Read>> {
    let mut rest = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(Text { head: head_of(&mut rest)?, rest })
}

/// How many bytes `packed` bytes may unpack to.
pub(super) fn allowance(packed: u64) -> u64 {
    packed.saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED)
}

pub(super) fn past_the_allowance() -> String {
    format!("past the limit of {MAX_RATIO} times its packed size; if you trust it, unpack it first")
}

/// Opens a file, which zstd may have compressed.
pub(super) fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    let mut file = BufReader::new(File::open(path)?);
    if !file.fill_buf()?.starts_with(ZSTD_MAGIC) {
        return Ok(Box::new(file));
    }
    let allowed = allowance(file.get_ref().metadata()?.len());
    Ok(Box::new(BufReader::new(Allowed(zstd::Decoder::with_buffer(file)?.take(allowed + 1)))))
}

/// Fails at its limit, which is not the end.
struct Allowed<R>(io::Take<R>);

impl<R: Read> Read for Allowed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.limit() {
            0 => Err(io::Error::other(format!("it unpacks {}", past_the_allowance()))),
            _ => self.0.read(buffer),
        }
    }
}

pub(super) fn head_of(input: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    input.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

impl<R: Read> Text<R> {
    pub fn into_reader(self) -> impl BufRead {
        BufReader::with_capacity(64 << 10, Cursor::new(self.head).chain(self.rest))
    }
}

/// The file's text, with Unix line ends.
pub(super) fn whole(text: Text<impl Read>, source: &InputFile) -> Result<String, Refusal> {
    const GENERATED: [&str; 7] = [".lock", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map", ".svg"];
    let name = source.path.to_string_lossy();
    if !source.is_named && GENERATED.iter().any(|ending| name.ends_with(ending)) {
        return Err(Refusal::unsuitable(Skip::Generated, "it is generated"));
    }
    if text.head.contains(&0) || text.head.starts_with(b"%PDF-") {
        return Err(Refusal::unsuitable(
            Skip::Binary,
            "unknown format: it is not text, a PDF, a Word file, a zipped export or a palace",
        ));
    }
    let mut bytes = Vec::new();
    text.into_reader().take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        let cause = format!("it is larger than the limit of {} MiB for a text file", MAX_TEXT_BYTES >> 20);
        return Err(Refusal::unsuitable(Skip::TooLarge, cause));
    }
    match std::str::from_utf8(&bytes) {
        Ok(text) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        Err(error) => Err(Refusal::Unsuitable {
            reason: Skip::UnknownEncoding,
            line: Some(bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count() as u64),
            cause: "it is not UTF-8; save the file as UTF-8".to_owned(),
        }),
    }
}
