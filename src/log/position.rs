//! Where in which history of a store an event is.

use annals_schemas::Seq;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::codec;

/// One history of one store. Within it, a sequence number always means the same event.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Lineage {
    /// Random, and chosen when the log is created.
    pub store: [u8; 16],
    /// How many times the log has been rewritten to erase events; for one user, as of the last time that touched theirs.
    pub generation: u64,
}

impl Lineage {
    /// That of a new store.
    pub fn random() -> Self {
        Self { store: uuid::Uuid::new_v4().into_bytes(), generation: 0 }
    }
}

/// A point in a log: everything up to and including one event.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Position {
    pub lineage: Lineage,
    seq: u64,
    /// The event's checksum, which tells this log from a backup of it that has since gone another way.
    checksum: u64,
}

impl Position {
    pub fn new(lineage: Lineage, seq: Seq, checksum: u64) -> Self {
        Self { lineage, seq: seq.0, checksum }
    }

    /// The position after an encoded event.
    pub fn of(lineage: Lineage, seq: Seq, event: &[u8]) -> Self {
        Self::new(lineage, seq, codec::unlinked_checksum(event).into())
    }

    /// The same event, in the log of its user.
    pub fn in_lineage(self, lineage: Lineage) -> Self {
        Self { lineage, ..self }
    }

    pub fn seq(&self) -> Seq {
        Seq(self.seq)
    }

    pub fn checksum(&self) -> u64 {
        self.checksum
    }
}
