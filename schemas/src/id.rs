use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid, Version};

use crate::Invalid;
use crate::invalid::excerpt;
use crate::limits::check_name;

/// Whose memory something is: the isolation boundary. Compared exactly, so `Ana` and `ana` are two users.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct UserId(Arc<str>);

impl UserId {
    /// The user's name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for UserId {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for UserId {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        check_name("user", name)?;
        if name.contains(['/', '\\']) {
            return Err(Invalid::new("user", format!("{} is a path, not a name", excerpt(name))));
        }
        Ok(Self(name.into()))
    }
}

impl TryFrom<String> for UserId {
    type Error = Invalid;

    fn try_from(name: String) -> Result<Self, Invalid> {
        name.parse()
    }
}

impl AsRef<str> for UserId {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names one episode for good: through updates, relabelling, snapshot and restore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct EpisodeId(#[schemars(with = "String")] Uuid);

impl EpisodeId {
    /// A new id. Later ids sort later, which keeps the log's index of them compact.
    ///
    /// It is laid out as a UUID of version 7, and marked as version 8 to tell it from the ids of format 1.
    #[doc(hidden)]
    pub fn generate() -> Self {
        Self(Builder::from_custom_bytes(Uuid::now_v7().into_bytes()).into_uuid())
    }

    /// Whether the episode may have been first written in format 1, however it has been revised or restored since.
    #[doc(hidden)]
    pub fn is_of_format_1(&self) -> bool {
        self.0.get_version() != Some(Version::Custom)
    }

    /// The id with these sixteen bytes.
    #[doc(hidden)]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(Uuid::from_bytes(bytes))
    }

    /// The end of it, which is random.
    #[doc(hidden)]
    pub fn short(self) -> ShortId {
        ShortId(self.0.as_u128() as u32)
    }

    /// When it was made, to the millisecond, if Annals made it.
    pub(crate) fn micros(self) -> i64 {
        (self.0.as_u128() >> 80) as i64 * 1000
    }

    /// The id's sixteen bytes.
    pub fn as_bytes(&self) -> &[u8; 16] {
        self.0.as_bytes()
    }
}

impl FromStr for EpisodeId {
    type Err = Invalid;

    fn from_str(id: &str) -> Result<Self, Invalid> {
        let not_an_id = |_| Invalid::new("episode id", format!("{} is not a UUID", excerpt(id)));
        id.trim().parse().map(Self).map_err(not_an_id)
    }
}

impl fmt::Display for EpisodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names one fact among its user's, as sixteen hexadecimal digits. It survives replay, restore and further evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct FactId(u64);

impl FactId {
    /// The end of it.
    #[doc(hidden)]
    pub fn short(self) -> ShortId {
        ShortId(self.0 as u32)
    }
}

#[doc(hidden)]
impl From<u64> for FactId {
    fn from(bits: u64) -> Self {
        Self(bits)
    }
}

impl From<FactId> for String {
    fn from(id: FactId) -> Self {
        id.to_string()
    }
}

impl FromStr for FactId {
    type Err = Invalid;

    fn from_str(id: &str) -> Result<Self, Invalid> {
        let digits = id.trim();
        let bits = u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16);
        bits.map(Self).ok_or_else(|| Invalid::new("fact id", format!("{} is not 16 hexadecimal digits", excerpt(id))))
    }
}

impl TryFrom<String> for FactId {
    type Error = Invalid;

    fn try_from(id: String) -> Result<Self, Invalid> {
        id.parse()
    }
}

impl fmt::Display for FactId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// The last eight digits of an episode's or a fact's id, which is how a context shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShortId(#[doc(hidden)] pub u32);

impl fmt::Display for ShortId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// An id as a person or a model gives it: of an episode or a fact, whole or short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline, extend("pattern" = "^[0-9a-fA-F]{8}([0-9a-fA-F]{8}|(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})?$"))]
pub enum Id {
    /// An episode's.
    Episode(EpisodeId),
    /// A fact's.
    Fact(FactId),
    /// The last eight digits of either.
    Short(ShortId),
}

impl FromStr for Id {
    type Err = Invalid;

    /// Brackets and quotation marks around it are left out, since models copy those too.
    fn from_str(id: &str) -> Result<Self, Invalid> {
        let digits = id.trim_matches(|c: char| !c.is_alphanumeric());
        let short = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 8).map(ShortId).map(Self::Short);
        short.or_else(|| digits.parse().map(Self::Fact).or_else(|_| digits.parse().map(Self::Episode)).ok()).ok_or_else(
            || {
                let forms = "an episode's UUID, a fact's 16 hexadecimal digits, or the last 8 digits of either";
                Invalid::new("id", format!("{} is not {forms}", excerpt(id)))
            },
        )
    }
}

impl TryFrom<String> for Id {
    type Error = Invalid;

    fn try_from(id: String) -> Result<Self, Invalid> {
        id.parse()
    }
}

/// What names an event in every store that has it, as its [`Seq`] does only in its own.
///
/// It is a microsecond, the number that the event first got, and 24 random bits. The microsecond is its writer's, unless
/// the log already held a later one. So an event's id is greater than that of any event that its writer could know of,
/// whatever the clocks say, and otherwise ids are in the order of time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct EventId([u64; 2]);

impl EventId {
    /// Time goes on from any id, so none may be near the end of the range.
    const LAST_MICROS: i64 = i64::MAX / 2;

    /// The id with these parts.
    pub fn new(micros: i64, seq: Seq, random: u32) -> Self {
        Self([micros.clamp(0, Self::LAST_MICROS).cast_unsigned(), seq.0 << 24 | u64::from(random & 0xff_ffff)])
    }

    /// Its microsecond.
    pub fn micros(self) -> i64 {
        self.0[0].cast_signed()
    }

    /// The event's number in the store that it was written in.
    pub fn seq(self) -> Seq {
        Seq(self.0[1] >> 24)
    }
}

impl From<[u64; 2]> for EventId {
    fn from(halves: [u64; 2]) -> Self {
        Self(halves)
    }
}

impl From<EventId> for [u64; 2] {
    fn from(id: EventId) -> Self {
        id.0
    }
}

impl From<EventId> for String {
    fn from(id: EventId) -> Self {
        id.to_string()
    }
}

impl FromStr for EventId {
    type Err = Invalid;

    fn from_str(id: &str) -> Result<Self, Invalid> {
        let bits =
            u128::from_str_radix(id, 16).ok().filter(|bits| id.len() == 32 && bits >> 64 <= Self::LAST_MICROS as u128);
        let bits = bits.ok_or_else(|| Invalid::new("event id", format!("{} is not one", excerpt(id))))?;
        Ok(Self([(bits >> 64) as u64, bits as u64]))
    }
}

impl TryFrom<String> for EventId {
    type Error = Invalid;

    fn try_from(id: String) -> Result<Self, Invalid> {
        id.parse()
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0[0], self.0[1])
    }
}

/// An event's place in the log. The first event is 1, so the default stands before them all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Seq(pub u64);

impl Seq {
    /// The number after it, which may hold no event.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
