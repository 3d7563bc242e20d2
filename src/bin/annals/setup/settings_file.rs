//! Another program's JSON settings, of which one field is edited and the others stay as they were written.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use similar::TextDiff;

use crate::files::{self, Durability};

/// A change to a file, not yet written.
pub struct Edit {
    pub path: PathBuf,
    old: String,
    new: String,
}

impl Edit {
    /// Has `change` edit the object under `field`. A missing file or field is an empty one, and a field that is
    /// emptied is taken out. Gives `None` if nothing changes.
    pub fn plan(
        path: PathBuf,
        field: &str,
        change: impl FnOnce(&mut Map<String, Value>) -> Result<()>,
    ) -> Result<Option<Self>> {
        let bytes = files::read_if_present(&path)?.unwrap_or_default();
        let (old, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "{} is not UTF-8; nothing was changed", path.display());
        let new = edited(&old, field, change).with_context(|| format!("nothing was changed: {}", path.display()))?;
        Ok(new.map(|new| Self { path, old: old.into_owned(), new }))
    }

    /// The changed lines alone: those around them may hold another server's credentials.
    pub fn diff(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|text| text.replace("\r\n", "\n"));
        TextDiff::from_lines(&old, &new).unified_diff().context_radius(0).missing_newline_hint(false).to_string()
    }

    pub fn write(&self) -> Result<()> {
        files::replace(&self.path, self.new.as_bytes(), Durability::Synced)
    }
}

fn edited(
    text: &str,
    field: &str,
    change: impl FnOnce(&mut Map<String, Value>) -> Result<()>,
) -> Result<Option<String>> {
    let json = if text.trim().is_empty() { "{}\n".to_owned() } else { text.replace("\r\n", "\n") };
    let fields: HashMap<String, &RawValue> = serde_json::from_str(&json).context("it is not a JSON object")?;
    let old = fields.get(field).map(|raw| serde_json::from_str::<Option<Map<_, _>>>(raw.get())).transpose();
    let old = old.with_context(|| format!("its \"{field}\" is not an object"))?.flatten().unwrap_or_default();
    let mut new = old.clone();
    change(&mut new)?;
    if new == old {
        return Ok(None);
    }

    let indent = json.lines().find_map(|line| line.split_once('"')).map(|(before, _)| before);
    let indent = indent.filter(|it| !it.is_empty() && it.trim().is_empty()).unwrap_or("  ");
    let value = pretty(&new, indent)?.replace('\n', &format!("\n{indent}"));
    let is_missing = !fields.contains_key(field);
    // Each value is a slice of the text, so their addresses give their order.
    let mut fields: Vec<_> = fields.iter().map(|(name, raw)| (name.as_str(), raw.get())).collect();
    fields.sort_by_key(|(_, raw)| raw.as_ptr());
    fields.extend(is_missing.then_some((field, "")));
    fields.retain(|&(name, _)| name != field || !new.is_empty());
    let line = |(name, raw)| format!("\n{indent}{}: {}", Value::from(name), if name == field { &*value } else { raw });
    let body = fields.into_iter().map(line).collect::<Vec<_>>().join(",");
    let edited = format!("{{{body}\n}}{}", &json[json.trim_end().len()..]);
    Ok(Some(if text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited }))
}

fn pretty(value: &impl Serialize, indent: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
    Ok(String::from_utf8(bytes)?)
}
