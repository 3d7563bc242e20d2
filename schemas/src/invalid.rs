/// A value was refused. The message names the field and the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid {field}: {cause}")]
pub struct Invalid {
    field: &'static str,
    cause: String,
}

impl Invalid {
    /// Refuses `field`. The cause reads on from "invalid FIELD: ".
    #[doc(hidden)]
    pub fn new(field: &'static str, cause: impl Into<String>) -> Self {
        Self { field, cause: cause.into() }
    }

    /// The name of the refused field.
    pub fn field(&self) -> &'static str {
        self.field
    }
}

/// The start of a refused value, escaped so that a message stays one short, printable line.
pub(crate) fn excerpt(value: &str) -> String {
    let end = value.floor_char_boundary(60);
    format!("{:?}{}", &value[..end], if end < value.len() { "…" } else { "" })
}
