//! A user's whole memory, as `export --all` writes it.

use annals_schemas::Invalid;
use annals_schemas::item::Item;
use serde_json::Value;

use super::{Reader, Transcript};
use crate::import::report::Skip;

pub(super) fn recognises(record: &Value) -> bool {
    let has_event = record["type"].is_string() && record["event"]["id"].is_string() && record["user"].is_string();
    has_event || is_fact(record)
}

fn is_fact(record: &Value) -> bool {
    record["type"] == "fact" && record["valid_from"].is_string() && record["evidence"].is_array()
}

pub(super) struct Annals;

impl Reader for Annals {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        if is_fact(&record) {
            out.tally.skip(Skip::Derived, 1);
            return Ok(());
        }
        let item: Item = serde_json::from_value(record).map_err(|cause| Invalid::new("line", cause.to_string()))?;
        item.validate().map(|()| out.items.push(item))
    }
}
