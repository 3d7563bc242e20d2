//! The users who may have work waiting, so that a worker takes them in turn and never looks at the rest.

use std::collections::VecDeque;

use annals_schemas::Seq;
use foldhash::HashSet;

use super::indexes::Indexes;
use crate::error::Result;
use crate::log::{Log, Owner};

/// Users in line, each at most once.
#[derive(Default)]
pub(crate) struct Queue {
    line: VecDeque<Owner>,
    members: HashSet<Owner>,
}

impl Queue {
    pub fn first(&self) -> Option<Owner> {
        self.line.front().copied()
    }

    pub fn pop(&mut self) -> Option<Owner> {
        self.line.pop_front().inspect(|owner| _ = self.members.remove(owner))
    }

    pub fn len(&self) -> usize {
        self.line.len()
    }
}

impl Extend<Owner> for Queue {
    fn extend<T: IntoIterator<Item = Owner>>(&mut self, owners: T) {
        self.line.extend(owners.into_iter().filter(|&owner| self.members.insert(owner)));
    }
}

/// A queue that each user joins when the log gains an event of theirs. The default is for the background, where a host
/// of a shared log has only the users whom it [serves](Indexes::serve).
#[derive(Default)]
pub(crate) struct Agenda {
    pub queue: Queue,
    is_for_all: bool,
    /// How far the log has been followed, and how many served users have joined.
    seen: Option<Seq>,
    served: usize,
}

impl Agenda {
    pub fn for_all() -> Self {
        Self { is_for_all: true, ..Self::default() }
    }

    /// Takes in what has happened since the last call. `at_first` gives those who had work waiting before the first.
    pub fn follow(
        &mut self,
        log: &dyn Log,
        indexes: &Indexes,
        at_first: impl FnOnce() -> Result<Vec<Owner>>,
    ) -> Result<()> {
        let view = log.read()?;
        let last = view.last()?;
        let is_for_all = self.is_for_all || log.shared().is_none();
        match self.seen {
            Some(seen) if seen == last => {}
            Some(seen) if seen < last => {
                self.queue.extend(view.owners_after(seen)?.into_iter().filter(|&it| is_for_all || indexes.serves(it)));
            }
            _ if is_for_all => {
                drop(view);
                self.queue.extend(at_first()?);
            }
            _ => self.served = 0,
        }
        let served = indexes.served_after(self.served);
        (self.seen, self.served) = (Some(last), self.served + served.len());
        self.queue.extend(served);
        Ok(())
    }
}
