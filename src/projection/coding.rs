//! An episode's part in an agent's use of tools.

use annals_schemas::{Episode, Role};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Deed {
    /// It is no tool's.
    None,
    /// A call that edits files.
    Edit,
    /// Any other call.
    Call,
    Result,
    Failure,
}

impl Deed {
    /// In the order of their discriminants.
    pub const ALL: [Self; 5] = [Self::None, Self::Edit, Self::Call, Self::Result, Self::Failure];

    /// By the metadata that an import gives it.
    pub fn of(Episode { role, metadata, .. }: &Episode) -> Self {
        match role {
            Role::Tool if metadata.contains_key("files") => Self::Edit,
            Role::Tool if metadata.contains_key("tool") => Self::Call,
            Role::Tool if metadata.get("error").is_some_and(|it| it == true) => Self::Failure,
            Role::Tool => Self::Result,
            _ => Self::None,
        }
    }
}
