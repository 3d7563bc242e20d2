//! What search knows of English. Other languages pass through nearly unchanged.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};

const STOP_WORDS: &str = "\
    a about after again all also am an and any are as at be because been before being between both but by can \
    could d did do does doing during each for from had has have having he her here hers herself him himself his \
    how i if in into is it its itself just ll m many me more most much my myself no nor not of on once only or \
    other our ours re s should so some such than that the their theirs them themselves then there these they this \
    those through to too us ve very was we were what when where which while who whom whose why will with would you \
    your yours yourself";

/// Each word, then those of its forms that the stemmer cannot undo.
const IRREGULAR: &str = "\
    become became, begin began begun, bend bent, bite bitten, blow blew blown, break broke broken, bring brought, \
    build built, buy bought, catch caught, choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, \
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, \
    find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go \
    went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew \
    known, lead led, learn learnt, lend lent, lose lost, make made, mean meant, meet met, pay paid, ride rode \
    ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent, shake shook shaken, shoot shot, \
    show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole \
    stolen, swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown, \
    understand understood, wake woke woken, wear wore worn, win won, write wrote written, child children, foot \
    feet, man men, mouse mice, tooth teeth, woman women";

static PLAIN: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let entries = IRREGULAR.split(", ").filter_map(|entry| entry.split_once(' '));
    entries.flat_map(|(plain, forms)| forms.split(' ').map(move |form| (form, plain))).collect()
});

/// Whether a word in small letters is grammar rather than topic.
pub(crate) fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    WORDS.contains(word) || word.ends_with("n't")
}

/// Whether a word in small letters looks like a verb in the past tense.
pub(crate) fn is_past(word: &str) -> bool {
    let is_regular = word.ends_with("ed") && !word.ends_with("eed");
    is_regular || PLAIN.contains_key(word) || ["did", "had", "were", "put", "set"].contains(&word)
}

/// What all forms of a word in small letters share.
pub(super) fn stem(word: &str) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        Stemmer::create(Algorithm::English).stem(PLAIN.get(word).copied().unwrap_or(word))
    } else {
        Cow::Borrowed(word)
    }
}
