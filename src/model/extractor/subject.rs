//! Finds whom a clause is about, and puts it in the first person singular, so that one question serves for everyone.

use std::sync::LazyLock;

use annals_workers::pattern;
use regex::{Captures, Regex};

/// "My older brother Teo", with or without the name.
static SOMEONE: LazyLock<Regex> = pattern!(
    r"\b(?<relation>(?i:(?:my|our) (?:[a-z-]+ ){0,2}?(?:wife|husband|partner|spouse|fianc[eé]e?|ex|\w*friend|buddy|\w*mate",
    r"|(?:grand|step)?(?:son|daughter|child|children|kid|mother|father|parent|brother|sister)|mum|mom|dad|grand[mp]a",
    r"|baby|aunt|uncle|cousin|niece|nephew|family|neighbou?r|colleague|co-?worker|co-?founder|boss|manager|client",
    r"|landlord|doctor|teacher|dog|cat|puppy|kitten)s?(?:-in-law)?))\b(?:,? (?<name>\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)?),?)?",
);
/// What follows "my sister" when the clause only names her.
static NAMED: LazyLock<Regex> = pattern!(r"^(?: is|'s name is| is named| is called) (?<name>\p{Lu}\p{Ll}+)$");
static SPEAKER: LazyLock<Regex> = pattern!(r"(?i)\b(?:(?<we>we)|i|im|ive)\b");
static PRONOUN: LazyLock<Regex> = pattern!(r"(?i)^(?:\w+,? )?(?:she|he|who)\b");
static POSSESSION: LazyLock<Regex> = pattern!(r"(?i)\b(?:my|me|(?<we>our|us))\b");
/// A clause that leaves out its "I", or an order that stands.
static ELLIPSIS: LazyLock<Regex> = pattern!(
    r"(?i)^(?:(?:just|finally|recently|also|please|from now on),? )*",
    r"(?:[a-z]{2,}ed|got|sold|quit|left|went|took|bought|gave|been|always|never|no longer|prefer)\b",
);
static ROLE: LazyLock<Regex> = pattern!(r"(?i)^(?:as|being) (an? [^,]+)");
static THING: LazyLock<Regex> = pattern!(r"(?i)^(?:[\w']+,? ){0,2}?(?:the|this|everything|all)\b");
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
            Self::Speaker { plural: false } | Self::Possession { plural: false } => "I",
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

/// The passages in a message's clauses.
pub(super) fn passages<'a>(clauses: impl Iterator<Item = &'a str>) -> Vec<Passage> {
    let mut passages = Vec::new();
    let mut last_mentioned = None;
    for clause in clauses {
        let plain = clause.replace('’', "'").replace('`', "");
        let mut push = |subject, text: &str| {
            passages.push(Passage { subject, text: format!("{}.", singular(text)), clause: clause.to_owned() });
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
            if leads && !rest.starts_with(" and I") && !rest.contains(" me ") && !ELLIPSIS.is_match(&plain) {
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
        } else if let Some(role) = ROLE.captures(&plain) {
            push(Subject::Speaker { plural: false }, &format!("I am {}", &role[1]));
        } else if ELLIPSIS.is_match(&plain) {
            let (first, rest) = plain.split_at(plain.ceil_char_boundary(1));
            push(Subject::Speaker { plural: true }, &format!("I {}{rest}", first.to_lowercase()));
        } else if let Some(possession) = POSSESSION.captures(&plain) {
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
