use std::fmt;

use serde::{Deserialize, Serialize};

/// A hash of a list of values, wide enough to be an episode's identity.
///
/// Keys are made of these, so the recipe is part of the store's format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Fingerprint(u64, u64);

impl Fingerprint {
    pub fn of(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        Self::default().then(parts)
    }

    /// The fingerprint of what `self` stands for, followed by `parts`.
    pub fn then(self, parts: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.0.to_le_bytes()).update(&self.1.to_le_bytes());
        for part in parts {
            hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
        }
        let hash = hasher.finalize();
        let (words, _) = hash.as_bytes().as_chunks();
        Self(u64::from_be_bytes(words[0]), u64::from_be_bytes(words[1]))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0, self.1)
    }
}
