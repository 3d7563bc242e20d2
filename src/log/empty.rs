use std::ops::RangeInclusive;

use annals_schemas::Seq;

use super::{Extent, Key, Lineage, Owner, StoreView, Tag, View, Visitor};
use crate::error::Result;

/// The log of a store that nothing has been written to.
pub(crate) struct Empty;

impl View for Empty {
    fn lineage(&self) -> Lineage {
        Lineage::default()
    }

    fn last(&self) -> Result<Seq> {
        Ok(Seq::default())
    }

    fn scan(&self, _: Seq, _: &mut Visitor) -> Result<()> {
        Ok(())
    }

    fn seq_of(&self, _: &Key) -> Result<Option<Seq>> {
        Ok(None)
    }
}

impl StoreView for Empty {
    fn extent(&self, _: Owner) -> Result<Extent> {
        Ok(Extent::default())
    }

    fn outline(&self, _: Owner, _: RangeInclusive<Seq>, _: usize) -> Result<Vec<(Seq, Tag)>> {
        Ok(Vec::new())
    }

    fn owners_after(&self, _: Seq) -> Result<Vec<Owner>> {
        Ok(Vec::new())
    }

    fn rewritten_after(&self, _: u64) -> Result<Vec<(Owner, u64)>> {
        Ok(Vec::new())
    }

    fn rewrite_note(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn is_outdated(&self) -> Result<bool> {
        Ok(false)
    }
}
