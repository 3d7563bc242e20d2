//! Finds whom a clause is about, and puts it in the first person singular, so that one question serves for everyone.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::pattern::pattern;

/// "My older brother Teo", with or without the name.
static SOMEONE: LazyLock<Regex> = pattern!(
    r"\b(?<relation>(?i:(?:my|our) (?:[a-z-]+ ){0,2}?(?:wife|husband|partner|spouse|fianc[eé]e?|ex|\w*friend|buddy|\w*mate",
    r"|(?:grand|step)?(?:son|daughter|child|children|kid|mother|father|parent|brother|sister)|mum|mom|dad|grand[mp]a",
    r"|baby|aunt|uncle|cousin|niece|nephew|family|neighbou?r|colleague|co-?worker|co-?founder|boss|manager|client",
    r"|landlord|doctor|teacher|dog|cat|puppy|kitten)s?(?:-in-law)?))\b(?:,? (?<name>\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)?),?)?",
);
/// What follows "my sister" when the clause only names her.
static NAMED: LazyLock<Regex> = pattern!(r"^(?: is|'s name is| is named| is called) (?<name>\p{Lu}\p{Ll}+)$");
/// What follows "my sister" when the clause tells of the speaker too.
static STILL_THE_SPEAKERS: LazyLock<Regex> = pattern!(r"^ (?:and|are named|are called)\b|\b(?:me|died|passed away)\b");
/// A second verb of the same subject: "and don't know", "and drive a".
static NEXT_VERB: LazyLock<Regex> = pattern!(
    r"(?:,? (?:and|but)|,) (?:(?:now|then|also|just) )?(\w+n't|[a-z]{2,}[^e ]ed|bought|got|sold|left|quit|took|went|am|have",
    r"|work|live|drive|own|keep|play|use|run|ride|take|love|speak) ",
);
static SPEAKER: LazyLock<Regex> = pattern!(r"(?i)\b(?:(?<we>we)|i|im|ive)\b");
static PRONOUN: LazyLock<Regex> = pattern!(r"(?i)^(?:\w+,? )?(?:she|he|who)\b");
static POSSESSION: LazyLock<Regex> =
    pattern!(r"(?i)^(?:\S+ ){0,5}?(?:my|me|(?<we>our|us))\b|^(?:home is|the name(?: is|\x27s))\b");
/// A request, whose "me" says nothing of the speaker.
static REQUEST: LazyLock<Regex> = pattern!(r"(?i)^(?:please )?(?:give|provide|send|show|tell|write) (?:me|us)\b");
/// A clause that leaves out its "I", or an order that stands.
static ELLIPSIS: LazyLock<Regex> = pattern!(
    r"(?i)^(?:(?:just|finally|recently|also|please|from now on),? )*",
    r"(?:[a-z]{2,}ed|got|sold|quit|left|went|took|bought|gave|been|always|never|no longer|prefer)\b|^from now on,? use\b",
);
/// Clauses that leave out their "I am".
static ROLE: LazyLock<Regex> = pattern!(r"(?i)^(?:as|being) (an? [^,]+)");
static ACTIVITY: LazyLock<Regex> = pattern!(r"(?i)^(?:currently|now|still) ([a-z]+ing .+)");
static LISTENER: LazyLock<Regex> = pattern!(r"(?i)\byour?\b");
static THING: LazyLock<Regex> = pattern!(r"(?i)^(?:[\w']+,? ){0,2}?(?:the|everything|all)\b");
static NAME: LazyLock<Regex> = pattern!(
    r"^(?<name>\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)?) (?:just |now |also |recently |no longer )?(?:\w+s|\w+ed|got|left|quit|sold|\w+n't)\b",
);
static PLURAL: LazyLock<Regex> = pattern!(r"(?i)\b(?:we(?:'re| are| were)?|our|im|ive|i)\b");
static THIRD_PERSON: LazyLock<Regex> = pattern!(
    r"(?:^(?: (?:just|now|also|still|only|really|recently|always|never|no longer))*| and)(?<verb> \w+s(?:n't)?| are|'s)\b|\b(?:his|her)\b"
);

/// What a clause is about. The less sure that is, the fewer questions it is asked.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Subject {
    /// "I", or "we".
    Speaker { plural: bool },
    /// "As a nurse", which is probably said of the speaker.
    Role,
    /// "My phone", "our backend".
    Possession { plural: bool },
    /// Someone that the speaker has introduced: their name, or else "my sister".
    Acquaintance(String),
    /// A capitalised word that may be somebody's name.
    Name(String),
    /// "The job queue".
    Thing,
    /// Anything else, such as "Oscar passed away".
    Unstated,
}

impl Subject {
    /// The subject as a proposal spells it.
    pub fn words(&self) -> &str {
        match self {
            Self::Speaker { plural: false } | Self::Role | Self::Possession { plural: false } => "I",
            Self::Speaker { .. } | Self::Possession { .. } | Self::Thing | Self::Unstated => "we",
            Self::Acquaintance(words) | Self::Name(words) => words,
        }
    }
}

/// Something to ask the model about.
#[derive(Debug)]
pub(super) struct Passage {
    pub subject: Subject,
    /// What the model reads: one sentence, with its full stop.
    pub text: String,
    /// The words of the message that it stands for.
    pub clause: String,
}

impl Passage {
    /// The text without its full stop.
    pub fn words(&self) -> &str {
        self.text.trim_end_matches('.')
    }
}

/// The passages in a message's clauses.
pub(super) fn passages<'a>(clauses: impl Iterator<Item = &'a str>) -> Vec<Passage> {
    let mut passages = Vec::new();
    let mut last_mentioned = None;
    for clause in clauses {
        let mut plain = clause.replace('’', "'").replace('`', "");
        if let Some(rest) = plain.strip_prefix("My family and I") {
            plain = format!("We{rest}");
        }
        if !plain.contains(char::is_lowercase) {
            plain.make_ascii_lowercase();
        }
        let mut push = |subject, text: &str| {
            for text in predications(&singular(text)) {
                passages.push(Passage { subject: Subject::clone(&subject), text, clause: clause.to_owned() });
            }
        };
        let speaker = SPEAKER.captures(&plain);
        let speaker_at = speaker.as_ref().map_or(plain.len(), |found| found.get_match().start());

        if let Some(someone) = SOMEONE.captures(&plain) {
            let (before, rest) = (&plain[..someone.get_match().start()], &plain[someone.get_match().end()..]);
            let naming = NAMED.captures(rest);
            let name = someone.name("name").or(naming.as_ref().and_then(|naming| naming.name("name")));
            let person = name.map_or(&someone["relation"], |name| name.as_str());
            last_mentioned = Some(person.to_owned());
            let leads = before.len() < speaker_at && before.split_whitespace().count() <= 3;
            if leads && !STILL_THE_SPEAKERS.is_match(rest) && !ELLIPSIS.is_match(&plain) {
                if name.is_some() {
                    push(Subject::Possession { plural: false }, &format!("{} is {person}", &someone["relation"]));
                }
                if naming.is_none() && rest.starts_with(' ') {
                    push(Subject::Acquaintance(person.to_owned()), &first_person(rest));
                }
                continue;
            }
        }
        if let Some(pronoun) = PRONOUN.find(&plain) {
            if let Some(person) = &last_mentioned {
                push(Subject::Acquaintance(person.clone()), &first_person(&plain[pronoun.end()..]));
            }
        } else if let Some(speaker) = speaker {
            push(Subject::Speaker { plural: speaker.name("we").is_some() }, &plain);
        } else if let Some(role) = ROLE.captures(&plain).filter(|_| !LISTENER.is_match(&plain)) {
            push(Subject::Role, &format!("I am {}", &role[1]));
        } else if let Some(activity) = ACTIVITY.captures(&plain) {
            push(Subject::Speaker { plural: false }, &format!("I am {}", &activity[1]));
        } else if ELLIPSIS.is_match(&plain) {
            let (first, rest) = plain.split_at(plain.ceil_char_boundary(1));
            push(Subject::Speaker { plural: true }, &format!("I {}{rest}", first.to_lowercase()));
        } else if let Some(possession) = POSSESSION.captures(&REQUEST.replace(&plain, "")) {
            push(Subject::Possession { plural: possession.name("we").is_some() }, &plain);
        } else if THING.is_match(&plain) {
            push(Subject::Thing, &plain);
        } else {
            if let Some(name) = NAME.captures(&plain).and_then(|found| found.name("name")) {
                push(Subject::Name(name.as_str().to_owned()), &first_person(&plain[name.end()..]));
            }
            push(Subject::Unstated, &plain);
        }
    }
    passages
}

/// One sentence for each verb of a clause in the first person. The model judges short sentences best.
fn predications(text: &str) -> Vec<String> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    let mut push = |words: &str| sentences.push(format!("{}{words}.", if sentences.is_empty() { "" } else { "I " }));
    for found in NEXT_VERB.captures_iter(text).filter(|_| text.starts_with('I')) {
        push(&text[start..found.get_match().start()]);
        start = found.get(1).map_or(text.len(), |verb| verb.start());
    }
    push(&text[start..]);
    sentences
}

fn singular(text: &str) -> String {
    let form = |found: &Captures| match &*found[0].to_lowercase() {
        "we're" | "we are" | "im" => "I am",
        "we were" => "I was",
        "ive" => "I have",
        "our" => "my",
        _ => "I",
    };
    PLURAL.replace_all(text, form).into_owned()
}

/// Puts "I" before the rest of a clause in the third person, and makes its verbs agree.
fn first_person(rest: &str) -> String {
    let agree = |found: &Captures| {
        let Some(verb) = found.name("verb") else { return "my".to_owned() };
        let agreed = match verb.as_str() {
            "'s" | " is" | " are" => " am".to_owned(),
            " isn't" => " am not".to_owned(),
            " has" => " have".to_owned(),
            " hasn't" => " haven't".to_owned(),
            " doesn't" => " don't".to_owned(),
            " studies" => " study".to_owned(),
            " does" | " goes" | " teaches" | " coaches" => verb.as_str().trim_end_matches("es").to_owned(),
            // After "and", a word that ends in "s" is as likely a noun.
            other if other == " was" || found[0].starts_with(" and") => other.to_owned(),
            other => other.strip_suffix('s').unwrap_or(other).to_owned(),
        };
        format!("{}{agreed}", &rest[found.get_match().start()..verb.start()])
    };
    format!("I{}", THIRD_PERSON.replace_all(rest, agree))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(clauses: &[&str]) -> Vec<String> {
        let passages = passages(clauses.iter().copied());
        passages.iter().map(|passage| format!("{}: {}", passage.subject.words(), passage.text)).collect()
    }

    #[test]
    fn everyone_speaks_in_the_first_person_singular() {
        assert_eq!(read(&["We’re on our own server"]), ["we: I am on my own server."]);
        assert_eq!(read(&["Just moved to Cork"]), ["we: I just moved to Cork."]);
        assert_eq!(read(&["My aunt teaches her trade"]), ["My aunt: I teach my trade."]);
        assert_eq!(
            read(&["My brother Teo lives in Vigo", "He has a boat"]),
            ["I: My brother is Teo.", "Teo: I live in Vigo.", "Teo: I have a boat."]
        );
    }

    #[test]
    fn each_verb_gets_a_sentence() {
        assert_eq!(
            read(&["I live in Leeds, work at Asda and drive a Corsa"]),
            ["I: I live in Leeds.", "I: I work at Asda.", "I: I drive a Corsa."]
        );
    }

    #[test]
    fn a_pronoun_that_points_at_nobody_is_dropped() {
        assert_eq!(read(&["She lives in Haifa"]), [""; 0]);
    }
}
