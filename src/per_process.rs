//! A static that a forked child does not inherit.

use std::process;
use std::sync::OnceLock;

/// A value that each process makes on first use. It is for what has threads, since a child of `fork` has none of its
/// parent's, and would wait for them for ever.
pub(crate) struct PerProcess<T> {
    made: OnceLock<Box<Made<T>>>,
    make: fn() -> T,
}

struct Made<T> {
    process: u32,
    value: T,
    for_a_child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { made: OnceLock::new(), make }
    }

    pub fn get(&self) -> &T {
        let (process, make) = (process::id(), self.make);
        let made = self.made.get_or_init(|| Box::new(Made { process, value: make(), for_a_child: Self::new(make) }));
        if made.process == process { &made.value } else { made.for_a_child.get() }
    }
}
