//! What the words around a name say of it, where the model is often wrong.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::spans::spans;
use crate::english::is_plain_word;
use crate::pattern::pattern;

/// The model takes the owner in "at Sarah's place" for a venue, and a carer called Blessing for a blessing.
static PERSON: LazyLock<Regex> = pattern!(
    r"\b(\p{Lu}\p{L}+)['’]s? (?:new |old )?",
    r"(?:place|house|home|flat|apartment|room|party|birthday|wedding|funeral|family|parents|kids|car|phone|number)\b",
    r"|\b(?:carer|caregiver|nurse|physio|physiotherapist|midwife|surgeon|psychiatrist|counsell?or|pharmacist|nanny|babysitter|",
    r"cleaner|hairdresser|barber|plumber|builder|lawyer|solicitor|tutor|mentor|supervisor|tenant|lodger|classmate|bf|gf|",
    r"Aunt(?:ie|y)?|Uncle|Tit[ao]|T[ií][ao]|Ate|Kuya|Oma|Opa|Nonn[ao]|Pastor|Imam|Rabbi|",
    r"Mrs?\.?|Ms\.?|Miss|Dr\.?|Prof\.?),? (\p{Lu}\p{Ll}+)",
    r"|\b(?:neighbou?rs?|next door|friends|in-laws|tenants|landlords),? (?:are |is |were )?the (\p{Lu}\p{Ll}+s)\b",
    r"|\b[Tt]he (\p{Lu}\p{Ll}+)['’]? (?:next door|family)\b",
);
/// A word in small letters after one of these is a name, if it is not an everyday one or a form of a verb.
static ACQUAINTANCE: LazyLock<Regex> = pattern!(
    r"(?:['’]s|their) (?:landlord|landlady|boss|manager|colleague|coworker|neighbou?r|friend|buddy|mate|cousin|roommate|flatmate)",
    r" (\p{Ll}{3,})\b",
);
/// The model takes the name in "I'm Agnieszka Wiśniewska" for a nationality, as in "I'm Sri Lankan".
static INTRODUCTION: LazyLock<Regex> = pattern!(r"^user is (\p{Lu}\p{Ll}+(?: \p{Lu}[\p{L}-]+)+)");
/// Illnesses that are named after someone, and medicines with their doses.
static MEDICAL: LazyLock<Regex> = pattern!(
    r"(?i:\b((?:addison|alzheimer|asperger|barrett|behçet|bell|crohn|cushing|down|dupuytren|grave|hashimoto|hodgkin|huntington|",
    r"m[eé]ni[eè]re|paget|parkinson|raynaud|sj[oö]gren|tourette)(?:['’]?s|s['’]))",
    r"(?: (?:disease|syndrome|palsy|lymphoma|thyroiditis|and|or|since|for|in)\b|[.,;]|$))",
    r"|\b(\p{Lu}[\p{L}-]+) (?:disease|syndrome|lymphoma|\d+ ?(?:mg|mcg|ml)\b)",
);
/// Words by which a sentence is in another language, however English the rest of it looks.
const FOREIGN: &str =
    "ich mein meine meinem meinen meiner mi mis tengo je mes suis meu minha sou mio sono ik mijn jag jeg";

/// Where a text has people's names.
pub(super) fn people(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_a_name =
        |name: &str| !name.ends_with("an") && !name.split(' ').any(|word| is_plain_word(&word.to_lowercase()));
    let is_a_small_name =
        |word: &str| !is_plain_word(word) && !["s", "ed", "ing", "ly"].iter().any(|end| word.ends_with(end));
    spans(&PERSON, text)
        .chain(spans(&INTRODUCTION, text).filter(move |span| is_a_name(&text[span.clone()])))
        .chain(spans(&ACQUAINTANCE, text).filter(move |span| is_a_small_name(&text[span.clone()])))
}

/// Where it has what only looks like them.
pub(super) fn medical_terms(text: &str) -> impl Iterator<Item = Range<usize>> {
    spans(&MEDICAL, text)
}

pub(super) fn is_foreign(lower: &str) -> bool {
    FOREIGN.split(' ').any(|word| word == lower)
}
