//! An exchange between a user and an agent: a request, the work that it causes, and the agent's last word on it.

use annals_schemas::Role;

use crate::projection::catalog::{RowId, UserCatalog};

/// An exchange of more turns than this is about too many things for its end to speak for each.
const MAX_TURNS: usize = 200;

/// The agent's last turn before the user speaks again.
#[derive(Clone, Copy)]
pub(super) struct Conclusion {
    pub row: RowId,
    /// Whether other turns, such as calls of tools, lie between.
    pub follows_work: bool,
}

/// None if `row` is itself the conclusion, or no agent speaks after it.
pub(super) fn conclusion(catalog: UserCatalog, row: RowId) -> Option<Conclusion> {
    let (role, after) = (|row: &RowId| catalog.rows[*row as usize].role, catalog.around(row).1);
    let length = after.iter().take(MAX_TURNS + 1).take_while(|row| role(row) != Role::User).count();
    let at = after[..length].iter().rposition(|row| role(row) == Role::Assistant).filter(|_| length <= MAX_TURNS)?;
    Some(Conclusion { row: after[at], follows_work: at > 0 })
}
