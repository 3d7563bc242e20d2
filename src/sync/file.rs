//! A target's files: JSON lines, the first of them a header, compressed with zstd and encrypted with age.
//!
//! A name is `KEY-MACHINE-NUMBER-HASH.age`. The tag of the key tells a wrong key from damage, the numbers show a gap, and
//! the hash, of the ciphertext, shows a file that is half copied.

use std::fmt;
use std::io::Read;
use std::sync::LazyLock;

use annals_schemas::item::Item;
use annals_schemas::{FORMAT_VERSION, Notice};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::SyncKey;
use super::scope::Reach;
use super::vectors::Vectors;
use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result};
use crate::items::fingerprint;
use crate::store::ModelRecord;

/// Bytes of lines at which a file is full. To erase a line, its file is written again.
pub(super) const FULL_BYTES: usize = 4 << 20;
/// More than a full file and the largest line have together.
pub(super) const MAX_BYTES: u64 = 128 << 20;

/// One machine's file of one number. Erasure and carriers may leave several files in a slot.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Slot {
    pub machine: String,
    pub number: u64,
}

impl Slot {
    /// How the names of its files begin.
    pub fn prefix(&self, key_tag: &str) -> String {
        format!("{key_tag}-{}-{:08}", self.machine, self.number)
    }
}

pub(super) struct FileName {
    pub key_tag: String,
    pub slot: Slot,
    hash: String,
}

impl FileName {
    /// The name that a file was given, whatever a carrier has added to it in making a copy.
    pub fn within(name: &str) -> Option<Self> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?-u)([0-9a-f]{8})-([0-9a-f]{12})-([0-9]{8})-([0-9a-f]{16})").expect("the pattern is valid")
        });
        let (_, [key_tag, machine, number, hash]) = NAME.captures(name)?.extract();
        let slot = Slot { machine: machine.to_owned(), number: number.parse().ok()? };
        Some(Self { key_tag: key_tag.to_owned(), slot, hash: hash.to_owned() })
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}.age", self.slot.prefix(&self.key_tag), self.hash)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub format: u32,
    #[serde(flatten)]
    pub slot: Slot,
    pub reach: Reach,
    /// Who wrote it, in a shared wing.
    pub member: Option<String>,
    /// What made its vectors.
    pub model: Option<ModelRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly every line is an item")]
pub(super) enum Line {
    Item(Item, Vectors),
    Notice(Notice),
}

impl Line {
    /// What tells it from any line that would be news beside it.
    pub fn fingerprint(&self) -> Digest {
        match self {
            Self::Item(item, _) => fingerprint(item),
            Self::Notice(notice) => Digest::of(format!("{notice:?}")),
        }
    }
}

/// Adds a header or a line to a file's plain text.
pub(super) fn push_line(text: &mut Vec<u8>, line: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *text, line).map_err(|cause| Error::caused_by(ErrorKind::Invalid, cause))?;
    text.push(b'\n');
    Ok(())
}

/// The name and the bytes of the file that has this header and these [lines](push_line).
pub(super) fn seal(header: &Header, lines: &[u8], key: &SyncKey) -> Result<(FileName, Vec<u8>)> {
    let mut text = Vec::new();
    push_line(&mut text, header)?;
    let packed = zstd::encode_all(text.chain(lines), 3).map_err(|cause| Error::caused_by(ErrorKind::Storage, cause))?;
    let sealed = key.seal(&packed)?;
    Ok((FileName { key_tag: key.tag(), slot: header.slot.clone(), hash: hash(&sealed) }, sealed))
}

/// What a file holds.
pub(super) struct Contents {
    pub header: Header,
    pub lines: Vec<Line>,
    /// The length of its plain text.
    pub bytes: usize,
}

impl Contents {
    /// It fails as damaged, or as incompatible, if any of the file cannot be used.
    pub fn of(name: &str, sealed: &[u8], key: &SyncKey) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        if FileName::within(name).is_some_and(|name| name.hash != hash(sealed)) {
            return Err(Error::damaged("it is half copied or damaged"));
        }
        let unreadable =
            |cause: &dyn fmt::Display| Error::damaged(format!("it has the right key, but is unreadable: {cause}"));
        let (packed, mut text) = (key.open(sealed)?, String::new());
        let unpack = zstd::Decoder::new(&packed[..]).and_then(|it| it.take(MAX_BYTES).read_to_string(&mut text));
        unpack.map_err(|cause| unreadable(&cause))?;
        let (header, lines) = text.split_once('\n').unwrap_or_default();
        let Version { format } = serde_json::from_str(header).map_err(|cause| unreadable(&cause))?;
        if format > FORMAT_VERSION {
            let message = format!("it has format version {format}, and this version reads up to {FORMAT_VERSION}");
            return Err(Error::new(ErrorKind::Incompatible, message).with_hint("upgrade Annals"));
        }
        let line = |line| match serde_json::from_str(line).map_err(|cause| unreadable(&cause))? {
            Line::Item(item, _) if let Err(invalid) = item.validate() => Err(unreadable(&invalid)),
            line => Ok(line),
        };
        let header = serde_json::from_str(header).map_err(|cause| unreadable(&cause))?;
        Ok(Self { header, lines: lines.lines().map(line).collect::<Result<_>>()?, bytes: text.len() })
    }
}

fn hash(sealed: &[u8]) -> String {
    Digest::of_bytes(sealed).to_string()
}
