//! Addresses: the forms of streets and postcodes, and the parts that follow them or the words that lead to one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::spans::{is_a_year, is_money, spans};
use crate::english::is_common;
use crate::pattern::pattern;

macro_rules! unit {
    () => {
        r"(?:(?i:flat|apartment|apt\.?|suite|unit|floor) ?#?|#)\d+[A-Za-z]?\b"
    };
}

static STREET: LazyLock<Regex> = pattern!(
    r"(?:\b",
    unit!(),
    r",? )?\b(?:\d{1,4}[/-])?(?:",
    r"\d{1,5}[A-Za-z]?,? (?:(?:\p{Lu}[\w'’.-]*|\d+(?:st|nd|rd|th)) ){1,4}",
    r"(?i:street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|drive|dr|court|ct|way|place|pl|square|sq|terrace|close|crescent|",
    r"gardens|grove|row|mews|parkway|pkwy|highway|hwy|circle|trail|hill|walk|quay|wharf|parade|alley|plaza|loop|rise|view)",
    r"|\d{1,5}[a-z]? (?:[\w'’-]+ ){1,2}",
    r"(?i:street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|terrace|crescent|mews|grove|quay|wharf|parkway)",
    r"|(?:(?:\p{Lu}[\w'’-]*|\d+(?:st|nd|rd|th)) ){1,2}(?:Street|St|Road|Rd|Avenue|Ave|Boulevard|Blvd|Lane|Crescent|Terrace|Mews)",
    r"|(?:\d{1,4},? )?(?:(?i:rue|rua|calle|avenida|carrer|piazza|viale|ulica|travessa)|Via|Avenue|Boulevard|Plaza)",
    r" (?:(?:d[aeiou]s?|del|della|l[ae]s?) |[dl]['’])*\p{Lu}[\w'’-]*(?: (?:d[aeiou]s? )?\p{Lu}[\w'’-]*){0,2}(?:,? \d{1,4}[A-Za-z]?)?",
    r"|(?:\p{Lu}[\w-]+ Stra(?:ß|ss)e|[\w-]+(?i:stra(?:ß|ss)e|str\.|gasse|weg|platz|allee|straat|laan|gracht|gatan|vägen|vej|gade|veien))",
    r" \d{1,4}[a-z]?",
    r"|\d{1,5}[A-Za-z]? \p{Lu}\w+(?:way|gate)|(?i:p\.? ?o\.? box) \d+",
    r")\b(?: [NS][EW]\b)?(?:\.?,? ",
    unit!(),
    r")?",
);
/// Streets in small letters. A `name` must be no everyday word: `9 ashby drive` is one, and `3 hour drive` is not.
static SMALL_STREET: LazyLock<Regex> = pattern!(
    r"\b(?:(?<house>\d{1,5}[a-z]? )|(?:on|in|off|at|from|left|uses) )(?<street>[a-z'’]{3,} (?:st|rd|ave)|(?<name>[a-z'’]{3,}) ",
    r"(?:street|road|avenue|lane|crescent|terrace|mews|grove|drive|court|way|place|square|close|gardens|row|hill|parade|rise))\b",
);
static POSTCODE: LazyLock<Regex> = pattern!(
    r"\b(?i:[a-z]{1,2}\d[a-z\d]? \d[abd-hjlnp-uw-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d|[a-z]\d\d [a-z]\d[a-z\d]{2})\b",
    r"|\b(?i:flat|apartment|apt\.?|suite) #?\d+[A-Za-z]?\b|\bat ((?i:number|no\.) \d{1,4}[A-Za-z]?)\b",
    r"|(?:\b[A-Z]{2}|, \p{Lu}\w+(?: \p{Lu}\w+)?),? (\d{5}(?:-\d{4})?)\b|\d, (\d{4,5}(?:-\d{3})?) \p{Lu}",
    r"|\b(?:NSW|VIC|QLD|SA|WA|TAS|NT|ACT),? (\d{4})\b",
    r"|(?i:\b(?:live[sd]?|living|resides?) at|\baddress is) ((?:\d{1,5}[A-Za-z]?|\p{Lu}\w+)(?: \p{Lu}[\w'’-]*)+|\d{1,5}[a-z]?(?: [a-z'’-]+){2})",
    r"|\blives in (\d{1,5}[a-z]?(?: [\w'’-]+){2})|\b\p{Lu}\w+ (?:Cottage|Farm|Lodge|Manor)\b",
    r"|(?i)\b(?:zip|zip ?code|post(?:al)? ?code)(?: is| was|:)? +(\d[\d-]+\d)",
    r"|-?\b\d{1,2}\.\d{3,}°? ?[NS]?,? ?-?\d{1,3}\.\d{3,}",
);
static ZIP_CODE: LazyLock<Regex> = pattern!(r"\b\d{5}(?:-\d{4})?\b");
static LEAD: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:(?:live[sd]?|living|resides?) (?:at|in)|stays? at|address is) ",
    r"|\b(?:at|in|to) ((?:plot|villa|blk|block|house|lot|unit|flat|apto?)\.? (?:no\.? )?#?\d)",
);
/// Where the sentence goes on from an address.
static ONWARD: LazyLock<Regex> = pattern!(
    r"\b(?:a|an|the|and|or|but|so|with|since|in|on|at|for|from|to|until|by|near|because|which|where|when|that|now|these|",
    r"is|was|has|have|had|works|pays|owns|aged?|they|their|he|she|it|user|just|about|only)\s",
    r"|[;:(!?]|\w{4}(\.)|\.?$",
);
/// A part of an address, up to its last figure or its kind of street or building.
static PART: LazyLock<Regex> = pattern!(
    r"^.*(?:\d[\w-]*|\S (?i:street|road|avenue|lane|way|cross|apartments|towers?|building|residency|estate|heights)\b)",
);
static TOWN_AND_CODE: LazyLock<Regex> = pattern!(r"^\D+ (\d{4,6})$");
static MEASURE: LazyLock<Regex> = pattern!(
    r"(?i)\d[ -]?(?:[ap]m|min(?:ute)?s?|hours?|days?|nights?|weeks?|months?|years?|miles?|km|blocks?|bed(?:room)?s?|times)\b"
);

/// The addresses in a text, which may overlap.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::from_iter(spans(&STREET, text).chain(spans(&POSTCODE, text)).chain(small_streets(text)));
    let led_to = LEAD.captures_iter(text).map(|groups| groups.get(1).map_or(groups.get_match().end(), |it| it.start()));
    let starts = found.iter().map(|span| span.start).chain(led_to);
    found.extend(Vec::from_iter(starts.flat_map(|start| parts_from(start, text))));
    if !found.is_empty() {
        found.extend(spans(&ZIP_CODE, text).filter(|span| !is_money(text, span)));
    }
    found
}

fn small_streets(text: &str) -> impl Iterator<Item = Range<usize>> {
    SMALL_STREET.captures_iter(text).filter_map(|groups| {
        let street = groups.name("street")?;
        let is_everyday = groups.name("name").is_some_and(|name| is_common(name.as_str()));
        (!is_everyday).then(|| groups.name("house").unwrap_or(street).start()..street.end())
    })
}

/// Of the parts between the commas of an address, those that say more than its town. It has none unless it has a figure.
fn parts_from(start: usize, text: &str) -> Vec<Range<usize>> {
    let end = spans(&ONWARD, &text[start..]).next().map_or(text.len(), |onward| start + onward.start);
    let (mut parts, mut next) = (Vec::new(), start);
    for whole in text[start..end].split(',') {
        let (from, part) = (next + whole.len() - whole.trim_start().len(), whole.trim());
        next += whole.len() + 1;
        let telling = spans(&TOWN_AND_CODE, part).chain(spans(&PART, part)).next();
        let telling = telling.filter(|span| !MEASURE.is_match(part) && !is_a_year(&part[span.clone()]));
        parts.extend(telling.map(|span| from + span.start..from + span.end));
    }
    let has_a_figure = parts.iter().any(|span| text[span.clone()].contains(char::is_numeric));
    if has_a_figure { parts } else { Vec::new() }
}
