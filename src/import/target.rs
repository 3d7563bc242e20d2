use std::path::Path;

use annals_workers::Retention;

use crate::clock::Clock;
use crate::log::Log;
use crate::progress::Reporter;
use crate::store::{Indexes, Writer};

/// The parts of a store that an import uses. It loads no model.
pub(crate) struct ImportTarget<'a> {
    pub folder: &'a Path,
    pub log: &'a dyn Log,
    pub indexes: &'a Indexes,
    pub writer: &'a Writer,
    pub clock: &'a Clock,
    pub progress: &'a Reporter,
    pub retention: &'a Retention,
}
