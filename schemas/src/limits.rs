//! The most that one episode or fact may hold.

use serde_json::Value;

use crate::Invalid;
use crate::invalid::excerpt;

/// Bytes in an episode's text.
pub const MAX_TEXT_BYTES: usize = 16 << 20;
/// Bytes in the name of a user, session, speaker, wing or room, and in each part of a fact.
pub const MAX_NAME_BYTES: usize = 256;
/// Bytes in a fact's text.
pub const MAX_SENTENCE_BYTES: usize = 2000;
/// Bytes in a key.
pub const MAX_KEY_BYTES: usize = 4096;
/// Bytes in an episode's metadata, as JSON.
pub const MAX_METADATA_BYTES: usize = 1 << 20;
/// Levels of nesting in an episode's metadata.
pub const MAX_METADATA_DEPTH: usize = 64;
/// Numbers in a supplied embedding.
pub const MAX_DIMENSIONS: usize = 8192;

/// Checks that `value` has something besides white space, in at most `max` bytes.
#[doc(hidden)]
pub fn check_text(field: &'static str, value: &str, max: usize) -> Result<(), Invalid> {
    if value.len() > max {
        return Err(Invalid::new(field, format!("it has {} bytes, and the limit is {max}", value.len())));
    }
    if value.trim().is_empty() {
        return Err(Invalid::new(field, "it is empty"));
    }
    Ok(())
}

/// Checks, besides what [`check_text`] does, that `value` is one printable line.
#[doc(hidden)]
pub fn check_line(field: &'static str, value: &str, max: usize) -> Result<(), Invalid> {
    check_text(field, value, max)?;
    match value.chars().find(|c| c.is_control()) {
        Some('\0') => Err(Invalid::new(field, format!("{} holds a NUL", excerpt(value)))),
        Some(c) => Err(Invalid::new(field, format!("{} holds the control character {c:?}", excerpt(value)))),
        None => Ok(()),
    }
}

/// Checks a name: a short line that is not a path. `acme/api` is a name; `/etc` and `../api` are not.
#[doc(hidden)]
pub fn check_name(field: &'static str, value: &str) -> Result<(), Invalid> {
    check_line(field, value, MAX_NAME_BYTES)?;
    let is_rooted = value.starts_with(['/', '\\']) || value.starts_with("~/") || value.get(1..3) == Some(":\\");
    if is_rooted || value.split(['/', '\\']).any(|part| part == "." || part == "..") {
        return Err(Invalid::new(field, format!("{} is a path, not a name", excerpt(value))));
    }
    Ok(())
}

pub(crate) fn check_metadata(metadata: &serde_json::Map<String, serde_json::Value>) -> Result<(), Invalid> {
    if metadata.is_empty() {
        return Ok(());
    }
    if !metadata.values().all(|value| nests_within(value, MAX_METADATA_DEPTH - 1)) {
        return Err(Invalid::new("metadata", format!("it nests deeper than {MAX_METADATA_DEPTH} levels")));
    }
    let json = serde_json::to_string(metadata).map_err(|error| Invalid::new("metadata", error.to_string()))?;
    // serde_json would write such a field, and then fail to read it back.
    if json.contains(r#"{"$serde_json::private::"#) {
        return Err(Invalid::new("metadata", "names that begin with $serde_json::private:: are reserved"));
    }
    check_text("metadata", &json, MAX_METADATA_BYTES)
}

fn nests_within(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|item| nests_within(item, levels - 1)),
        Value::Object(fields) => levels > 0 && fields.values().all(|item| nests_within(item, levels - 1)),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Metadata;

    #[test]
    fn names_are_not_paths() {
        for name in ["annals", "acme/api", "Zoë Müller", "v1..v2", "数据库"] {
            assert_eq!(check_name("wing", name), Ok(()));
        }
        for path in ["/etc/passwd", "../x", "a/../b", "..", r"C:\Users", r"a\..\b", "~/notes"] {
            assert!(check_name("wing", path).unwrap_err().to_string().contains("is a path"), "{path}");
        }
        assert_eq!(check_name("wing", "a\0b").unwrap_err().to_string(), r#"invalid wing: "a\0b" holds a NUL"#);
    }

    #[test]
    fn metadata_that_could_not_be_read_back_is_refused() {
        let field = serde_json::json!({ "$serde_json::private::RawValue": "not JSON" });
        assert!(serde_json::from_str::<Value>(&field.to_string()).is_err());
        assert!(check_metadata(&Metadata::from_iter([("a".to_owned(), field.to_string().into())])).is_ok());
        assert!(check_metadata(&Metadata::from_iter([("a".to_owned(), field)])).is_err());
    }

    #[test]
    fn metadata_may_nest_up_to_the_limit() {
        let nested = |levels| {
            let value = (1..levels).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
            Metadata::from_iter([("a".to_owned(), value)])
        };
        assert_eq!(check_metadata(&nested(MAX_METADATA_DEPTH)), Ok(()));
        assert!(check_metadata(&nested(MAX_METADATA_DEPTH + 1)).is_err());
    }
}
