//! What search knows of languages other than English: that a text is in one, and which of its words are only grammar.

use std::sync::LazyLock;

use annals_facts::english::is_common;
use foldhash::HashSet;

use super::{analysis, english};

/// A text's language shows in its opening, so no more than this is read.
const OPENING_BYTES: usize = 400;
/// The languages whose small words are known. Other scripts need no list to be told from English.
const LANGUAGES: [&str; 20] = [
    "ar", "ca", "da", "de", "el", "es", "fi", "fr", "he", "hu", "id", "it", "nl", "no", "pt", "ro", "ru", "sv", "tr",
    "zh",
];

static STOP_WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let folded = |word: &&str| {
        let mut term = String::new();
        analysis::fold(word, &mut term);
        term
    };
    LANGUAGES.into_iter().filter_map(stop_words::lookup).flatten().map(folded).collect()
});

/// Whether a folded word is grammar in some language other than English.
pub(crate) fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word)
}

/// Whether a text is plainly not in English. Names, jargon and code do not make it so.
pub(crate) fn is_foreign(text: &str) -> bool {
    let opening = &text[..text.floor_char_boundary(OPENING_BYTES)];
    let words = opening.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let (mut native, mut foreign, mut unknown) = (0, usize::from(opening.contains(['¿', '¡'])), Vec::new());
    for (at, word) in words.enumerate() {
        let small = word.to_lowercase();
        match word.chars().filter(|&c| c.is_alphabetic() && !is_latin(c)).count() {
            // A script without spaces has a whole phrase in one word.
            letters @ 2.. => foreign += 2 * letters.div_ceil(4),
            _ if english::is_stop_word(&small) => native += 2,
            _ if is_common(&small) => native += 1,
            _ if word.chars().all(char::is_alphabetic) && (at == 0 || small == word) => unknown.push(small),
            _ => {}
        }
    }
    // Most texts are English beyond doubt, and so never load the lists.
    if foreign + 2 * unknown.len() <= native {
        return false;
    }
    let marks = unknown.iter().filter(|word| word.len() > 1 && (!word.is_ascii() || is_stop_word(word))).count();
    foreign + 2 * marks > native && (foreign > 0 || marks > 1 || (native == 0 && unknown.len() > 2))
}

fn is_latin(letter: char) -> bool {
    matches!(letter, '\0'..='\u{24f}' | '\u{1e00}'..='\u{1eff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_languages_are_told_from_english_with_odd_words() {
        for text in
            ["Где живёт моя сестра?", "¿Dónde vive Ana?", "Wann hat meine Schwester Geburtstag?", "我对花生过敏"]
        {
            assert!(is_foreign(text), "{text}");
        }
        for text in [
            "Zoë Müller birthday",
            "kubectl pod restart",
            "a café near me",
            "E0502",
            "What does 数据库 mean in English?",
        ] {
            assert!(!is_foreign(text), "{text}");
        }
    }
}
