//! The stretches of a passage that could be the value of a fact. The model chooses among them.

use std::ops::Range;
use std::sync::LazyLock;

use annals_workers::pattern;
use regex::Regex;

const MAX_WORDS: usize = 5;

static WORD: LazyLock<Regex> = pattern!(r"\.?\w(?:\S*[\w+#])?|&");
/// Words that join values, or say when or how, and are no part of one.
static GLUE: LazyLock<Regex> = pattern!(
    r"^(?:an?|the|my|his|her|their|some|no|not|any|all|both|and|or|but|so|if|as|than|because|since|when|while|which|who|where",
    r"|in|at|on|to|for|from|with|by|of|off|into|onto|out|up|down|over|about|after|before|during|near|around|through|without|against",
    r"|i|me|we|us|you|he|him|she|it|they|them|there|here|what|how|why|\w+self|\w+thing|\w*one|ones|\w+n'?t|cannot|\w+'(?:m|ve|re|d|ll)|(?:it|that)'s",
    r"|am|is|are|was|were|be|been|being|have|has|had|having|do|does|did|doing|get|gets|got|getting|can|will|went|gone|took|taken|used",
    r"|now|then|today|yesterday|tonight|ago|last|next|again|already|still|ever|never|always|often|anymore|longer|back|away|instead",
    r"|every|each|once|twice|times?|(?:day|week|month|year|weekend|morning|evening|night|(?:mon|tues|wednes|thurs|fri|satur|sun)day)s?",
    r"|just|also|too|very|quite|only|even|more|most|much|many|such|other|another|well|lots?|bit|few|new|old|own|please|called|named",
    r"|thanks|allerg\w+|intoleran\w+|ideas?|suggestions?|stuff|things?|way|kind|\w+[^ibfp]ly|daily)$",
);
/// Words before something that only the conversation identifies: "that idea", "your plan".
static POINTER: LazyLock<Regex> = pattern!(r"^(?:this|that|these|those|your|its)$");
/// What a clause's verb follows.
static BEFORE_VERB: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:i(?: (?:\w+ly|just|also|now|still|only|always|never|no longer|do|don'?t|didn'?t|can'?t|can|cannot|used to))*",
    r"|(?<perfect>i(?:'ve| have|'m| am| was| got)(?: (?:\w+ly|just|also|now|been))*)) $",
);
static PAST: LazyLock<Regex> =
    pattern!(r"^(?:[a-z]{2,}[^e]ed|stolen|given|sold|bought|left|quit|lost|gave|broke|built|written|made)$");
static ARTICLE: LazyLock<Regex> = pattern!(r"\b(?:an?|the|my) (?:new |old )?$");
static NOUN_PHRASE: LazyLock<Regex> = pattern!(r"\b(?:an?|the|my|as|to|with|in|new) $");
static SEPARATOR: LazyLock<Regex> = pattern!(r"^(?:,|,? and) (?:an? |the |some )?$");
static NAMING: LazyLock<Regex> = pattern!(r"^ (?:called|named) \p{Lu}\w+");

/// A passage, as runs of words that carry meaning. A run's units are its words, except that a name is one unit.
pub(super) struct Phrases<'a> {
    text: &'a str,
    runs: Vec<Vec<Range<usize>>>,
}

impl<'a> Phrases<'a> {
    pub fn of(text: &'a str) -> Self {
        let is_shouted = !text.contains(char::is_lowercase);
        let mut runs: Vec<Vec<Range<usize>>> = Vec::new();
        let mut pointed_at = None;
        for word in WORD.find_iter(text) {
            let (lower, before) = (word.as_str().to_lowercase(), &text[..word.start()]);
            let is_titled = word.start() > 0 && !is_shouted && is_name(word.as_str()) && !lower.ends_with("day");
            if POINTER.is_match(&lower) || (pointed_at == Some(word.start()) && !is_titled && !GLUE.is_match(&lower)) {
                pointed_at = Some(word.end() + 1);
                continue;
            }
            let verb =
                BEFORE_VERB.captures(before).filter(|found| found.name("perfect").is_none() || lower.ends_with("ed"));
            let is_past = PAST.is_match(&lower) && !ARTICLE.is_match(before);
            if (GLUE.is_match(&lower) || verb.is_some() || is_past)
                && (!is_titled || lower == "i" || lower.starts_with("i'"))
            {
                continue;
            }
            let unit = word.start()..word.end() - if lower.ends_with("'s") && !is_titled { 2 } else { 0 };
            let run = runs.last_mut().filter(|run| [" ", " of "].contains(&&text[span(run).end..unit.start]));
            match run {
                None => runs.push(vec![unit]),
                Some(run) => match run.last_mut().filter(|last| is_titled && is_name(&text[(*last).clone()])) {
                    Some(name) => name.end = unit.end,
                    None => run.push(unit),
                },
            }
        }
        Self { text, runs }
    }

    /// Every value that the passage could name.
    pub fn candidates(&self) -> impl Iterator<Item = Range<usize>> {
        let stretches = self.runs.iter().flat_map(|run| (1..=MAX_WORDS).flat_map(|units| run.windows(units)).map(span));
        stretches.filter(|stretch| self.text[stretch.clone()].split(' ').count() <= MAX_WORDS)
    }

    /// Widens "designer" to "product designer", which the model tends to leave short.
    pub fn completed(&self, value: Range<usize>) -> Range<usize> {
        let Some(run) = self.runs.iter().map(|run| span(run)).find(|run| run.end == value.end) else { return value };
        let words = &self.text[run.clone()];
        let is_one_noun =
            NOUN_PHRASE.is_match(&self.text[..run.start]) && !words.contains(" of ") && words.split(' ').count() <= 3;
        if is_one_noun && !is_name(&self.text[value.clone()]) { run } else { value }
    }

    /// The other items of the list that `value` is in.
    pub fn listed_with(&self, value: &Range<usize>) -> Vec<Range<usize>> {
        let runs: Vec<_> = self.runs.iter().map(|run| span(run)).collect();
        let mut lists = runs.chunk_by(|a, b| SEPARATOR.is_match(&self.text[a.end..b.start]));
        let list = lists.find(|list| list.iter().any(|item| overlap(item, value))).unwrap_or_default();
        // A last item that the clause goes on from is more likely its next verb.
        let is_an_item = |item: &&Range<usize>| {
            self.text[item.end..].starts_with([',', '.'])
                || self.text[item.end..].starts_with(" and ")
                || is_name(&self.text[(*item).clone()])
        };
        list.iter().filter(|item| !overlap(item, value)).filter(is_an_item).cloned().collect()
    }

    /// A value with its article, as it reads in a sentence.
    pub fn with_article(&self, value: &Range<usize>) -> &'a str {
        &self.text[ARTICLE.find(&self.text[..value.start]).map_or(value.start, |article| article.start())..value.end]
    }

    /// "Cat" as "cat called Miso", so that news of either finds the fact.
    pub fn with_name(&self, value: &Range<usize>) -> &'a str {
        &self.text[value.start..value.end + NAMING.find(&self.text[value.end..]).map_or(0, |naming| naming.end())]
    }
}

pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn span(units: &[Range<usize>]) -> Range<usize> {
    units[0].start..units[units.len() - 1].end
}

fn is_name(words: &str) -> bool {
    words.contains(|c: char| c.is_uppercase() || c.is_ascii_digit())
}
