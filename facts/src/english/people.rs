//! The people and pets that a speaker mentions by what they are to them, by name, or by both.

use std::ops::Range;

use super::{Tag, Word, is_common, joined};

const WOMEN: &str = "wife girlfriend fiancée fiancee daughter mother mum mom sister aunt auntie niece grandmother \
    grandma granny gran nan granddaughter stepmother stepdaughter mother-in-law sister-in-law landlady";
const MEN: &str = "husband boyfriend fiancé fiance son father dad brother uncle nephew grandfather grandpa grandad \
    grandson stepfather stepson father-in-law brother-in-law";
/// Of these, as of those above, one is meant by "my …" unless several have been named.
const ONLY: &str = "partner spouse ex baby boss manager landlord doctor gp dentist vet therapist accountant trainer \
    coach roommate flatmate housemate co-founder cofounder dog cat puppy pup kitten rabbit horse parrot hamster tortoise labrador retriever beagle terrier spaniel collie poodle husky";
/// People have many of these.
const MANY: &str = "friend buddy mate pal cousin neighbour neighbor colleague coworker co-worker teammate client \
    teacher child kid twin pet";
const GROUPS: &str = "parents kids children family grandparents sons daughters twins in-laws";
/// Names that are among the common words, and have no other use.
const COMMON_NAMES: &str = "alex alice andrew anthony ava aylen barbara ben billie bob celeste charles charlotte david diego emily emma \
    ethan evan evelyn felix florence frida george hannah hansen harry hugo jack jackson james jenkins jennifer \
    jo joe john johnson jones juan kate khalid kristin lee leo levi liam lloyd lucas luna marcus maria mary maya \
    mia michael mike naomi noah oscar patel patrick paul paulo peter phil rachel reid riley rivera robert ryan \
    sam sarah smith sophia taylor thomas thompson tiffany tim tom tony tyler val willis zara zarina";
/// Words between "my" and the relation that tell one such person from another.
const MAX_DESCRIBING: usize = 2;

/// "My older brother Teo", "my sister", "Amara, my sister", "Amara is my sister", "my cat's name is Miso".
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Mention {
    /// All of its words, with the verb if it is a whole statement.
    pub words: Range<usize>,
    /// From "my" to the relation.
    pub relation: Range<usize>,
    pub name: Option<Range<usize>>,
}

impl Mention {
    /// The relation without its "my".
    pub fn role(&self, words: &[Word]) -> String {
        joined(&words[self.relation.start + 1..self.relation.end]).to_lowercase()
    }

    /// Whether a later "my sister" is taken to mean the same person.
    pub fn is_the_only_one(&self, words: &[Word]) -> bool {
        [WOMEN, MEN, ONLY].iter().any(|list| words[self.relation.end - 1].is(list))
    }

    /// Whether "she", "he" or another of their forms could mean them.
    pub fn may_be(&self, words: &[Word], pronoun: &Word) -> bool {
        let relation = &words[self.relation.end - 1];
        !relation.is(GROUPS) && !relation.is(if pronoun.is("she her") { MEN } else { WOMEN })
    }
}

/// Each mention of someone who is one of `owners`' own: "my our", or "your".
pub(crate) fn mentions(words: &[Word], owners: &str) -> Vec<Mention> {
    (0..words.len()).filter(|&at| words[at].is(owners)).filter_map(|at| mention_at(words, at)).collect()
}

/// Whether a word says what someone is to another.
pub(crate) fn is_relation(word: &Word) -> bool {
    [WOMEN, MEN, ONLY, MANY, GROUPS].iter().any(|list| word.is(list))
}

/// Whether a word in small letters is more likely an everyday one than a name.
pub(crate) fn is_plain_word(lower: &str) -> bool {
    is_common(lower) && !is_a_common_name(lower)
}

pub(crate) fn is_a_common_name(lower: &str) -> bool {
    COMMON_NAMES.split(' ').any(|name| name == lower)
}

fn mention_at(words: &[Word], start: usize) -> Option<Mention> {
    let phrase = words[start + 1..].iter().take(MAX_DESCRIBING + 1);
    let phrase = phrase.take_while(|word| is_relation(word) || matches!(word.tag, Tag::Adjective | Tag::Noun));
    let end = start + 2 + phrase.enumerate().filter(|(_, word)| is_relation(word)).last()?.0;
    let (relation, lower) = (start..end, |range: Range<usize>| words.get(range).map(|it| joined(it).to_lowercase()));

    let links = ["", ",", "is", "is called", "is named", "'s name is", "’s name is", "called", "named"];
    let after = (end..=end + 3).filter(|&at| lower(end..at).is_some_and(|link| links.contains(&&*link)));
    if let Some(name) = after.filter_map(|at| name_at(words, at)).next() {
        // In "I rang my sister, Amara answered", the name begins the next clause; in "my sister is French" it is none.
        let next = words.get(name.end).filter(|word| word.tag != Tag::Sign);
        if name.start == end || next.is_none_or(|word| word.tag == Tag::Conjunction || word.tag == Tag::Preposition) {
            return Some(Mention { words: start..name.end, relation, name: Some(name) });
        }
    }
    // Typed without capitals: "my son aarav has asthma".
    if let [relative, name, verb, ..] = &words[end - 1..]
        && (relative.is(WOMEN) || relative.is(MEN))
        && name.tag.is_noun()
        && name.text.chars().all(char::is_lowercase)
        && !is_plain_word(&name.lower)
        && verb.tag.is_finite()
    {
        return Some(Mention { words: start..end + 1, relation, name: Some(end..end + 1) });
    }
    // "My dog food" is no dog.
    if words.get(end).is_some_and(|word| matches!(word.tag, Tag::Noun | Tag::Plural)) {
        return None;
    }
    let is_linked = start >= 2 && words[start - 1].is(", is ( 's") && is_name(&words[start - 2]);
    let ends_there = words.get(end).is_none_or(|word| word.tag != Tag::Genitive && word.tag != Tag::Conjunction);
    let is_set_off = words.get(end).is_none_or(|word| word.tag == Tag::Sign) || start > 0 && !words[start - 1].is(",");
    let name = (is_linked && ends_there && is_set_off).then(|| start - 2..start - 1);
    Some(Mention { words: name.as_ref().map_or(start, |name| name.start)..end, relation, name })
}

/// The name of up to three words that begins at `start`.
pub(crate) fn name_at(words: &[Word], start: usize) -> Option<Range<usize>> {
    let length = words.get(start..)?.iter().take_while(|word| is_name(word)).count();
    (1..=3).contains(&length).then(|| start..start + length)
}

fn is_name(word: &Word) -> bool {
    let is_a_day = word.lower.ends_with("day") || word.is("today tomorrow");
    let is_a_code = word.text.contains(char::is_numeric)
        || word.text.len() > 2 && !word.text.contains(char::is_lowercase) && word.text.is_ascii();
    word.tag == Tag::Name && word.text.starts_with(char::is_alphabetic) && !is_a_day && !is_a_code
}
