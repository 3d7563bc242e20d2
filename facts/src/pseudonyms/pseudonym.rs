//! What stands for a name or a detail. The recipe is part of the store's format.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::LazyLock;

use annals_schemas::name::{fold, normal};
use annals_schemas::{FactId, UserId};
use regex::Regex;

use crate::pattern::pattern;

const HEX_DIGITS: usize = 10;
static TITLE: LazyLock<Regex> = pattern!(r"(?i)^\s*(?:mrs?|ms|dr|prof)\b\.?");
static PSEUDONYM: LazyLock<Regex> = pattern!("(?:person|address|email|link|number|id|user|wing)_[0-9a-f]{10}");

/// What a pseudonym stands for, which is its first word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum PseudonymKind {
    /// A person's name.
    Person,
    /// A street, a postcode or a pair of coordinates.
    Address,
    /// An e-mail address.
    Email,
    /// A URL or a handle.
    Link,
    /// A telephone, card, account or other number.
    Number,
    /// Any other code, such as a passport's, or a date of birth.
    Id,
    /// A user's name, in a snapshot.
    User,
    /// A wing's, likewise.
    Wing,
}

impl PseudonymKind {
    const ALL: [Self; 8] =
        [Self::Person, Self::Address, Self::Email, Self::Link, Self::Number, Self::Id, Self::User, Self::Wing];

    fn as_str(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Address => "address",
            Self::Email => "email",
            Self::Link => "link",
            Self::Number => "number",
            Self::Id => "id",
            Self::User => "user",
            Self::Wing => "wing",
        }
    }

    /// What all spellings of one value have in common.
    fn essence(self, value: &str) -> String {
        match self {
            Self::User => value.to_owned(),
            Self::Wing => normal(value),
            Self::Email => fold(value.trim()),
            Self::Link => {
                let link = fold(value.trim());
                link.rsplit("://").next().unwrap_or_default().trim_start_matches("www.").trim_matches(['/', '@']).into()
            }
            Self::Person => Self::Id.essence(&TITLE.replace(value, "")),
            Self::Address | Self::Number | Self::Id => fold(value).replace(|c: char| !c.is_alphanumeric(), ""),
        }
    }
}

impl fmt::Display for PseudonymKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for PseudonymKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let kind = Self::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(name.trim()));
        kind.ok_or_else(|| format!("it is none of {}", Self::ALL.map(Self::as_str).join(", ")))
    }
}

/// One user's pseudonyms under one key. Those of two users tell nothing of each other.
#[derive(Clone)]
pub struct Pseudonyms([u8; 32]);

impl Pseudonyms {
    /// Those of `user`.
    pub fn new(key: &[u8; 32], user: &UserId) -> Self {
        Self(blake3::keyed_hash(key, user.as_str().as_bytes()).into())
    }

    /// Such as `person_3fa2c91b07`.
    pub fn of(&self, kind: PseudonymKind, value: &str) -> String {
        format!("{kind}_{}", &self.hash(kind.as_str(), &kind.essence(value)).to_hex()[..HEX_DIGITS])
    }

    /// What stands for a fact's id, which is a hash of its words.
    pub fn of_fact(&self, id: FactId) -> FactId {
        u64::from_le_bytes(self.hash("fact", &id.to_string()).as_bytes().as_chunks().0[0]).into()
    }

    fn hash(&self, kind: &str, essence: &str) -> blake3::Hash {
        blake3::keyed_hash(&self.0, format!("{kind}\0{essence}").as_bytes())
    }
}

/// Where a text already has pseudonyms.
pub fn pseudonyms_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    PSEUDONYM.find_iter(text).map(|found| found.range())
}
