//! Verbs in the first person and the third.

/// Past forms that are no verb's present, and are rare enough for the tagger to take them for one.
const PASTS: &str = "bent bled blew bred clung crept dealt dug dwelt fled flung forbade forgave froze hid hung knelt leapt lent lit \
    mistook overheard overslept rang rode sang sank shook shrank slid sped spun stank stole stung swam swept swore swung tore \
    undid wept withdrew woke wove";

/// The form that a verb in the present, or "were", takes after a name.
pub(crate) fn third_person(verb: &str) -> String {
    let vowel = |c: char| "aeiou".contains(c);
    match verb {
        "am" | "'m" | "are" | "'re" => "is".into(),
        "have" | "'ve" => "has".into(),
        "were" => "was".into(),
        "gotta" => "has to".into(),
        "wanna" => "wants to".into(),
        _ if PASTS.split(' ').any(|past| past == verb) => verb.into(),
        _ if let Some(rest) = verb.strip_suffix('y').filter(|rest| !rest.ends_with(vowel)) => format!("{rest}ies"),
        _ if ["s", "sh", "ch", "x", "z", "o"].iter().any(|end| verb.ends_with(end)) => format!("{verb}es"),
        _ => format!("{verb}s"),
    }
}

/// The form that a verb in the present's third person takes after "I".
pub(crate) fn first_person(verb: &str) -> String {
    let bare = |ending| verb.strip_suffix(ending).filter(|rest| rest.len() > 1);
    match verb {
        "is" | "'s" | "are" => "am".into(),
        "has" => "have".into(),
        _ if let Some(rest) = bare("ies") => format!("{rest}y"),
        _ if ["sses", "shes", "ches", "xes", "oes"].iter().any(|end| verb.ends_with(end)) => {
            verb[..verb.len() - 2].into()
        }
        _ => bare("s").unwrap_or(verb).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endings_follow_the_spelling() {
        let forms = ["'m", "do", "play", "study", "teach", "run"].map(third_person);
        assert_eq!(forms, ["is", "does", "plays", "studies", "teaches", "runs"]);
        assert_eq!(forms.map(|form| first_person(&form)), ["am", "do", "play", "study", "teach", "run"]);
    }
}
