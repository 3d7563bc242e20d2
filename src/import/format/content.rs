//! A message's content as the model APIs shape it: a string, or blocks of text, thinking, media and tool use.

use serde_json::Value;

use crate::import::json;
use crate::import::report::Skip;

/// The items of an array; any other value alone; nothing for null.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// The text of a string or of blocks. `skip` hears of each block that is not text.
pub(super) fn text_of(content: &Value, skip: impl FnMut(Skip)) -> String {
    join(items(content), skip).unwrap_or_default()
}

/// The text of `blocks`, unless none of them is text.
pub(super) fn join(blocks: &[Value], mut skip: impl FnMut(Skip)) -> Option<String> {
    let texts: Vec<_> = blocks.iter().filter_map(|block| block_text(block).map_err(&mut skip).ok()).collect();
    let written: Vec<_> = texts.iter().copied().filter(|text| !text.trim().is_empty()).collect();
    (!texts.is_empty()).then(|| written.join("\n\n"))
}

fn block_text(block: &Value) -> Result<&str, Skip> {
    if matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking" | "reasoning"))
        || block["thought"] == true
    {
        return Err(Skip::Reasoning);
    }
    block.as_str().or(block["text"].as_str()).ok_or(Skip::Media)
}

/// Arguments that came as JSON in a string, parsed; anything else as it is.
pub(super) fn unquote(arguments: &Value) -> Value {
    let object = arguments.as_str().filter(|text| text.starts_with('{')).and_then(|text| json::parse(text).ok());
    object.unwrap_or_else(|| arguments.clone())
}

/// A value as plain text, a field a line. JSON's escapes would glue `\n` to the words that people search for.
pub(super) fn spell_out(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let separator = if items.iter().any(Value::is_object) { "\n" } else { " " };
            items.iter().map(spell_out).collect::<Vec<_>>().join(separator)
        }
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| format!("{name}: {}", spell_out(value))).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}
