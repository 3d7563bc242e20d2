//! What sync is given of a store.

use super::SyncKey;
use crate::erasure::ScrubbedParts;
use crate::progress::Reporter;
use crate::store::{DescriptorFile, Models, Writer};

pub(crate) struct SyncParts<'a> {
    /// It erases, so it needs all that a scrub does.
    pub store: ScrubbedParts<'a>,
    pub descriptor: &'a DescriptorFile,
    pub writer: &'a Writer,
    pub models: &'a Models,
    pub progress: &'a Reporter,
    /// The program's keys, which come before the environment's.
    pub keys: &'a [SyncKey],
}
