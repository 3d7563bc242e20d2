//! What lasts of a turn in a coding session.

use annals_schemas::Role;

use crate::sentences::sentence_bounds;
use crate::sessions::{is_passing, is_status};

/// How much of a turn is gone through sentence by sentence, for what lasts.
pub(super) const SIFTED_BYTES: usize = 32 << 10;

/// A coding turn without filler, and without what was only true then; none if nothing is left. Gaps are marked.
pub(super) fn lasting(role: Role, text: &str) -> Option<String> {
    let passes = |sentence: &str| match role {
        Role::Assistant => is_passing(sentence) && sentence.contains(char::is_alphanumeric),
        Role::User => is_status(sentence),
        _ => false,
    };
    let (mut kept, mut is_in_a_gap) = (String::new(), false);
    for (_, sentence) in sentence_bounds(text) {
        if passes(sentence) {
            is_in_a_gap = true;
        } else if !(is_in_a_gap && sentence.trim().is_empty()) {
            kept.extend([if std::mem::take(&mut is_in_a_gap) { "… " } else { "" }, sentence]);
        }
    }
    kept.contains(char::is_alphanumeric).then(|| kept.trim_end().to_owned())
}
