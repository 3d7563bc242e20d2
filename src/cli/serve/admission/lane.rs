//! The kinds of request. Each has places of its own, so that none can crowd out another.

use std::ops::Index;
use std::thread::available_parallelism;

use crate::cli::serve::limits::Limits;

/// A write takes a turn for each so many bytes, so that small ones share a commit and a large one runs alone.
const BYTES_A_TURN: usize = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lane {
    Read,
    Write,
    /// A change that may take long however small its request, or that does not go to the log.
    Job,
    /// It goes on after its reply has begun.
    Export,
}

impl Lane {
    const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Job, Self::Export];

    /// How many requests the server takes in hand, in all lanes.
    pub fn all_places(limits: &Limits) -> usize {
        Self::ALL.iter().map(|lane| lane.places(limits)).sum()
    }

    pub(super) fn places(self, limits: &Limits) -> usize {
        match self {
            Self::Read | Self::Write => limits.max_requests.into(),
            Self::Job => limits.max_requests.div_ceil(4).into(),
            Self::Export => 16,
        }
    }

    /// How many of one user's requests run at once. The others wait, with no thread.
    pub(super) fn turns(self) -> usize {
        match self {
            Self::Read => available_parallelism().map_or(1, usize::from).max(2),
            Self::Write => 64,
            Self::Job => 2,
            Self::Export => 4,
        }
    }

    /// How many of those turns a request with a body of this size takes.
    pub(super) fn turns_for(self, bytes: usize) -> u32 {
        if self == Self::Write { (1 + bytes / BYTES_A_TURN).min(self.turns()) as u32 } else { 1 }
    }

    pub(super) fn requests(self) -> &'static str {
        match self {
            Self::Read => "requests to read",
            Self::Write => "requests to write",
            Self::Job => "long requests",
            Self::Export => "exports",
        }
    }
}

/// A value for each lane.
pub(super) struct ByLane<T>([T; 4]);

impl<T> ByLane<T> {
    pub fn new(make: impl FnMut(Lane) -> T) -> Self {
        Self(Lane::ALL.map(make))
    }
}

impl<T> Index<Lane> for ByLane<T> {
    type Output = T;

    fn index(&self, lane: Lane) -> &T {
        &self.0[lane as usize]
    }
}
