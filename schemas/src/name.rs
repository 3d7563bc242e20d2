//! When two spellings name one wing, room or entity. Users, sessions and keys are compared exactly instead.
//!
//! Fact ids are made from these forms, so the rule is part of the store's format.

use unicode_normalization::UnicodeNormalization;

/// Whether two names are of one wing, room or entity.
pub fn same(a: &str, b: &str) -> bool {
    a == b || normal(a) == normal(b)
}

/// A name without what does not tell names apart: case, composition, spacing, style of apostrophe, a leading article.
pub fn normal(name: &str) -> String {
    let folded = fold(name);
    let mut words: Vec<_> = folded.split_whitespace().collect();
    if let ["the" | "a" | "an", _, ..] = words[..] {
        words.remove(0);
    }
    words.join(" ")
}

/// Text in lower case, composed, with plain apostrophes.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.to_lowercase().nfc().map(|c| if c == '’' { '\'' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_form_of_a_name_is_ignored() {
        for (a, b) in [("ACME", "Acme"), ("Cafe\u{301}", "CAFÉ"), (" The  Hague", "hague"), ("Teo’s", "teo's")] {
            assert!(same(a, b), "{a} / {b}");
        }
        for (a, b) in [("Room 101", "Room 102"), ("C", "C++"), ("resume", "résumé"), ("A", "The"), ("a-b", "b")] {
            assert!(!same(a, b), "{a} / {b}");
        }
    }
}
