//! Parts of speech, by an averaged perceptron that reads from left to right.
//!
//! Each feature is hashed to a place in one table, where its weights for the tags follow one another.

use super::{Tag, Word};

/// Fitted by `facts/fit`, to the tags that spaCy gives chat.
pub(super) const WEIGHTS: &[u8] = include_bytes!("tagger.bin");

const PLACES: usize = 1 << 19;
const TAGS: usize = Tag::ALL.len();
const PASSES: usize = 6;

/// Tags the words of one sentence, by `weights` that [`fit`] gave.
pub fn tag(weights: &[u8], words: &mut [Word]) {
    let mut before = [Tag::Sign; 2];
    for at in 0..words.len() {
        let features = [&surroundings(words, at)[..], &history(&words[at], before)].concat();
        words[at].tag = best(&features, |place| weights[place].cast_signed().into());
        before = [before[1], words[at].tag];
    }
}

/// The weights that tag these sentences as they are tagged.
pub fn fit(sentences: &[Vec<Word>]) -> Vec<u8> {
    let (mut weights, mut weighted_changes) = (vec![0_i32; PLACES + TAGS], vec![0_i64; PLACES + TAGS]);
    let known: Vec<Vec<_>> =
        sentences.iter().map(|words| (0..words.len()).map(|at| surroundings(words, at)).collect()).collect();
    let mut step = 1;
    for (words, known) in (0..PASSES).flat_map(|_| sentences.iter().zip(&known)) {
        let mut before = [Tag::Sign; 2];
        for (word, known) in words.iter().zip(known) {
            let features = [&known[..], &history(word, before)].concat();
            let guess = best(&features, |place| weights[place]);
            for &feature in features.iter().filter(|_| guess != word.tag) {
                for (tag, change) in [(word.tag, 1), (guess, -1)] {
                    weights[feature + tag as usize] += change;
                    weighted_changes[feature + tag as usize] += step * i64::from(change);
                }
            }
            (before, step) = ([before[1], guess], step + 1);
        }
    }
    let mean = |(&weight, &changes): (&i32, &i64)| f64::from(weight) - changes as f64 / step as f64;
    // Sixths of a step leave all but a few weights within a byte.
    weights.iter().zip(&weighted_changes).map(mean).map(|mean| ((6.0 * mean).round() as i8).cast_unsigned()).collect()
}

fn best(features: &[usize], weight: impl Fn(usize) -> i32) -> Tag {
    let mut scores = [0; TAGS];
    for &feature in features {
        scores.iter_mut().enumerate().for_each(|(tag, score)| *score += weight(feature + tag));
    }
    Tag::ALL.into_iter().max_by_key(|&tag| scores[tag as usize]).unwrap_or(Tag::Noun)
}

/// The features that the words alone give.
fn surroundings(words: &[Word], at: usize) -> [usize; 18] {
    let near = |offset| at.checked_add_signed(offset).and_then(|at| words.get(at));
    let [far_left, left, word, right, far_right] = [-2, -1, 0, 1, 2].map(|it| near(it).map_or("", |word| &word.lower));
    let [left_shape, shape, right_shape] =
        [-1, 0, 1].map(|it| near(it).map_or(String::new(), |word| shape(&word.text)));
    let opening = if at == 0 { "first" } else { "" };
    let features: [[&str; 2]; 18] = [
        ["", ""],
        [word, ""],
        [ending(word, 1), ""],
        [ending(word, 2), ""],
        [ending(word, 3), ""],
        [ending(word, 4), opening],
        [&word[..word.floor_char_boundary(3)], ""],
        [&shape, opening],
        [&left_shape, &shape],
        [&shape, &right_shape],
        [left, ""],
        [right, ""],
        [far_left, ""],
        [far_right, ""],
        [left, word],
        [word, right],
        [ending(left, 3), ""],
        [ending(right, 2), ""],
    ];
    std::array::from_fn(|index| place(index as u8, &features[index].map(str::as_bytes)))
}

/// The features that the two tags before give.
fn history(word: &Word, [far, near]: [Tag; 2]) -> [usize; 3] {
    let (far, near) = ([far as u8], [near as u8]);
    [place(100, &[&near, &[]]), place(101, &[&far, &near]), place(102, &[&near, word.lower.as_bytes()])]
}

fn ending(word: &str, bytes: usize) -> &str {
    &word[word.ceil_char_boundary(word.len().saturating_sub(bytes))..]
}

/// `McD-22` is `XxX-9`.
fn shape(word: &str) -> String {
    let class = |c: char| match c {
        _ if c.is_uppercase() => 'X',
        _ if c.is_alphabetic() => 'x',
        _ if c.is_numeric() => '9',
        _ => c,
    };
    let mut classes: Vec<_> = word.chars().map(class).collect();
    classes.dedup();
    classes.into_iter().take(5).collect()
}

fn place(feature: u8, parts: &[&[u8]; 2]) -> usize {
    let mut hasher = crc32fast::Hasher::new();
    [&[feature], parts[0], &[0xff], parts[1]].into_iter().for_each(|bytes| hasher.update(bytes));
    hasher.finalize() as usize % PLACES
}

#[cfg(test)]
mod tests {
    use crate::english::{Tag::*, tagged};

    #[test]
    fn a_word_is_tagged_by_its_place() {
        let tags = |text: &str| tagged(text, 0..text.len()).into_iter().map(|word| word.tag).collect::<Vec<_>>();
        assert_eq!(tags("I love my work"), [Pronoun, Present, Possessive, Noun]);
        assert_eq!(tags("Ahmed lives in Cairo"), [Name, Third, Preposition, Name]);
        assert_eq!(tags("Zoë's cat's great"), [Name, Genitive, Noun, Third, Adjective]);
    }
}
