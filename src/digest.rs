use annals_schemas::name;
use bytemuck::{Pod, Zeroable};

/// A name or a text reduced to 64 bits, so that projections hold fixed-size rows.
///
/// The hash is cryptographic, so no one can craft a text that takes another's place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Digest(pub u64);

impl Digest {
    /// Stands for a name that is absent.
    pub const NONE: Self = Self(0);

    pub fn of(text: impl AsRef<str>) -> Self {
        Self::of_bytes(text.as_ref().as_bytes())
    }

    pub fn of_optional(text: Option<impl AsRef<str>>) -> Self {
        text.map_or(Self::NONE, Self::of)
    }

    /// That of a wing or a room, which every spelling of its name shares.
    pub fn of_name(name: impl AsRef<str>) -> Self {
        Self::of(name::normal(name.as_ref()))
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(u64::from_le_bytes(blake3::hash(bytes).as_bytes().as_chunks().0[0]))
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
