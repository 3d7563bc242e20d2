//! "Did you mean": the name that a mistyped one is closest to.

/// Names are a slip apart if one edit in three characters, and no more than this many, turns one into the other.
const MAX_EDITS: usize = 3;

/// The first of the closest `names`, if `typed` is only a slip from it. Case does not count.
pub(crate) fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let length = typed.chars().count();
    let slips = names.into_iter().filter_map(|name| {
        let folded = name.to_lowercase();
        let own_length = folded.chars().count();
        let allowed = (length.max(own_length) / 3).min(MAX_EDITS);
        let edits = (length.abs_diff(own_length) <= allowed).then(|| strsim::osa_distance(&typed, &folded))?;
        (edits <= allowed).then_some((edits, name))
    });
    slips.min_by_key(|&(edits, _)| edits).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slip_is_corrected() {
        let meant = |typed| nearest(typed, ["billing", "api", "apis", "café"]);
        assert_eq!(["BILLING", "biling", "billign"].map(meant), [Some("billing"); 3]);
        assert_eq!(["apj", "cafe"].map(meant), [Some("api"), Some("café")]);
        assert_eq!(["", "ui", "shipping"].map(meant), [None; 3]);
    }
}
