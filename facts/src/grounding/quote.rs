//! What the checks on both sorts of proposal share.

pub(super) const MAX_QUOTE_BYTES: usize = 2000;

/// The name of the check that refuses a proposal.
pub(super) type Refusal = &'static str;

/// A quote or a value without the marks that a model puts around it.
pub(super) fn bare(words: &str) -> &str {
    words.trim().trim_end_matches(['.', ',', '!', ';']).trim_matches(['"', '“', '”', '`'])
}
