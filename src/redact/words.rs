//! Tells what a machine drew at random from what a person wrote.

/// What stands where a secret stood. Nothing takes it for a secret, so redacting twice changes nothing.
pub(super) const MARK: &str = "[REDACTED]";

/// The words of a name: `dbPassword_prod2` has `db`, `Password`, `prod` and `2`.
pub(super) fn words(name: &str) -> impl Iterator<Item = &str> {
    let goes_on = |a: &u8, b: &u8| {
        a.is_ascii_digit() == b.is_ascii_digit() && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let runs = name.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    runs.flat_map(move |run| run.chunk_by(goes_on)).filter_map(|word| std::str::from_utf8(word).ok())
}

/// Whether `word` is one of those that spaces part in `list`, in any case.
pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether `text` has sixteen characters or more, in words that are too short or too long for any language.
pub(super) fn is_random(text: &str) -> bool {
    let (count, letters, longest) =
        words(text).fold((0, 0, 0), |(count, sum, most), word| (count + 1, sum + word.len(), word.len().max(most)));
    let is_varied = || text.bytes().any(|byte| byte != text.as_bytes()[text.len() - 1]);
    text.len() >= 16 && (longest >= 16 || letters < count * 4) && !is_words(text) && is_varied()
}

/// Whether `text` has small letters, capitals and digits, as no hash, UUID or word does.
pub(super) fn has_all_classes(text: &str) -> bool {
    [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit].iter().all(|is| text.as_bytes().iter().any(is))
}

/// Whether `text` is words joined by punctuation, as `sk-learn-compatible-estimators` and `YOUR_API_TOKEN` are.
/// An AWS key, which may be all capitals, is just too long for a word.
pub(super) fn is_words(text: &str) -> bool {
    let is_word = |word: &str| {
        let one_case = word.bytes().all(|b| b.is_ascii_lowercase()) || word.bytes().all(|b| b.is_ascii_uppercase());
        word.len() < 20 && one_case || word.len() <= 2
    };
    text.split(['-', '_', '.', '/']).all(is_word)
}

/// Whether `text` stands for a value that is given elsewhere, or was taken out.
pub(super) fn is_placeholder(text: &str) -> bool {
    let is_marked = text.starts_with(['$', '{', '<', '*', '%']) && !text.contains(|c: char| c.is_ascii_digit());
    is_marked || text.starts_with("${") || text.starts_with("$(") || text.starts_with("{{") || text.contains(MARK)
}
