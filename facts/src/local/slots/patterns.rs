//! The little English grammar that finding phrases takes. Patterns of one word are matched against its lower case.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

pub(super) static WORD: LazyLock<Regex> = pattern!(r"\.?\w(?:\S*[\w+#])?|&");
/// Words that join values, count them, or say when or how, and are no part of one.
pub(super) static GLUE: LazyLock<Regex> = pattern!(
    r"^(?:an?|the|my|some|no|not|any|all|both|two|three|four|five|six|ten|several|couple|set|pair|lots?",
    r"|and|or|but|so|if|as|than|because|since|when|while|which|who|where|what|how|why|though|although|like",
    r"|in|at|on|to|for|from|with|by|of|off|into|onto|out|up|down|over|about|after|before|during|near|around|through",
    r"|above|below|behind|beside|under|between|opposite|along|across|inside|outside|beyond|within|via|per|without|against|including|online|i|me|we|us|you|he|him|she|it|they|them|there|here|\w+sel(?:f|ves)|(?:some|any|every|no)(?:thing|one)",
    r"|ones?|\w+n't|dont|cannot|\w+'(?:m|ve|re|d|ll)|(?:it|that|here|there|let)'s|am|is|are|was|were|be|been|being|have|has|had",
    r"|having|do|does|did|doing|get|gets|got|getting|can|will|go|going|went|gone|take|taking|took|taken|use|using|used",
    r"|now|then|today|yesterday|tonight|ago|last|next|again|already|still|ever|never|always|often|sometimes|anymore|longer|back|away",
    r"|instead|every|each|once|twice|times?|(?:day|week|month|year|weekend|morning|evening|night|(?:mon|tues|wednes|thurs|fri|satur|sun)day)s?",
    r"|just|also|too|very|quite|only|even|more|most|much|many|such|other|another|well|bit|few|new|old|own|right|together",
    r"|home|job|role|profession|hobby|diet|class(?:es)?|lessons?|fan|passionate|crazy|spare|big|huge|rid|let|mg",
    r"|please|thanks|called|named|allerg\w+|intoleran\w+|ideas?|suggestions?|stuff|things?|way|kind|\w+[^ibfp]ly|daily)$",
);
pub(super) static PAST: LazyLock<Regex> = pattern!(
    r"^(?:[a-z]{2,}[^e]ed|stolen|given|sold|bought|left|quit|lost|laid|gave|broke|built|written|made|drove|died|came)$"
);
/// Verbs that say nothing by themselves, though they may end a noun such as "machine learning".
pub(super) static LIGHT_VERB: LazyLock<Regex> =
    pattern!(r"^(?:play|learn|study|work|liv|practi[cs]|try|feel|build|train|watch|listen)ing$");
pub(super) static MEASURE: LazyLock<Regex> = pattern!(r"^\d+ (?:mg|times|(?:hour|day|week|month)s?|years(?: ago|\.))");
/// Nouns that are a value only as part of a longer one.
pub(super) static VAGUE: LazyLock<Regex> = pattern!(
    r"^(?:whole )?(?:city|town|area|country|place|collection|apps?|games?|name|language|theme|friends?|team|devices?)$",
    r"|^(?:[a-z]+ )?(?:pet|sister|brother|sibling|son|daughter|kid|child|children|cousin|niece|nephew|wife|husband)s?$",
);
/// The subject of "My laptop is a ThinkPad", which names the slot and not the value.
pub(super) static SLOT: LazyLock<Regex> =
    pattern!(r"^(?i:my|the) (?:[a-z]+ ){1,3}?(?:is|are) (?:an? |now |called )*[^a-z]");
/// Words before something that only the conversation identifies: "that idea", "your plan".
pub(super) static POINTER: LazyLock<Regex> = pattern!(r"^(?:this|that|these|those|your|its|his|her|their|favou?rite)$");
/// What a clause's verb follows.
pub(super) static BEFORE_VERB: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:i(?: (?:\w+ly|just|also|now|still|only|always|never|no longer|do?n'?t|didn'?t|can'?t|can|cannot))*",
    r"|(?:used|had|have|try|decided) to) $",
);
pub(super) static ARTICLE: LazyLock<Regex> = pattern!(r"(?i)\b(?:an?|the|my) (?:new |old )?$");
pub(super) static FIRST_PERSON: LazyLock<Regex> = pattern!(r"\bI\b");
/// The start of an activity that is itself a verb's object: "love helping the".
pub(super) static ACTIVITY: LazyLock<Regex> = pattern!(
    r"\b(?:like|love|enjoy|hate|avoid|about|into) (\w+ing (?:time )?(?:(?:about|with|to|in|on|for|the|an?|my|new) ){0,2})$"
);
// What may lie between two runs of words: in a list, before a description, and before a replacement.
pub(super) static SEPARATOR: LazyLock<Regex> = pattern!(r"^(?:,|,? and) (?:an? |the |some )?$");
pub(super) static DEPENDENCE: LazyLock<Regex> = pattern!(r"^ (?:with|of|to|about|into|from|in|for|by) ");
pub(super) static EXCHANGE: LazyLock<Regex> = pattern!(r"^ (?:for|with|in favou?r of) (?:an? |the )?(?:new )?$");
pub(super) static NAMING: LazyLock<Regex> = pattern!(r"\b[a-z]+,? (?:called|named) \p{Lu}\w+");
