//! Values by the number of their event, for one user, whose numbers may lie far apart among those of others.

use std::ops::{Deref, DerefMut};

use annals_schemas::Seq;
use foldhash::HashMap;

/// As a slice, it is the values in the order of their events.
pub(super) struct SeqMap<T> {
    /// For each run of 64 numbers, a bit for each that has a value, and where the first of those values is.
    blocks: HashMap<u64, (u64, u32)>,
    values: Vec<T>,
}

impl<T> Default for SeqMap<T> {
    fn default() -> Self {
        Self { blocks: HashMap::default(), values: Vec::new() }
    }
}

impl<T> SeqMap<T> {
    /// `seq` is later than any before.
    pub fn push(&mut self, seq: Seq, value: T) {
        self.blocks.entry(seq.0 / 64).or_insert((0, self.values.len() as u32)).0 |= 1 << (seq.0 % 64);
        self.values.push(value);
    }

    #[inline]
    pub fn get(&self, seq: Seq) -> Option<&T> {
        self.values.get(self.index_of(seq)?)
    }

    pub fn get_mut(&mut self, seq: Seq) -> Option<&mut T> {
        self.index_of(seq).and_then(|index| self.values.get_mut(index))
    }

    pub fn bytes(&self) -> usize {
        self.values.capacity() * size_of::<T>() + self.blocks.capacity() * 25
    }

    #[inline]
    fn index_of(&self, seq: Seq) -> Option<usize> {
        let (&(bits, first), bit) = (self.blocks.get(&(seq.0 / 64))?, 1 << (seq.0 % 64));
        (bits & bit != 0).then(|| (first + (bits & (bit - 1)).count_ones()) as usize)
    }
}

impl<T> Deref for SeqMap<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T> DerefMut for SeqMap<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}
