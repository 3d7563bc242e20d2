//! Cuts a file's text into pieces, around the passages that are stored already.
//!
//! A passage whose text is still in the file stays as it is, wherever it now stands. So an edit changes only the
//! passages that it touches, and no text passes from one episode into another's history.

use std::collections::HashMap;
use std::ops::Range;

use text_splitter::{MarkdownSplitter, TextSplitter};

use crate::store::traces::sentences;

/// Characters in a passage. It ends at the strongest break within this range.
const PASSAGE_CHARS: Range<usize> = 500..1500;

/// A stretch of the file that is to be a passage.
#[derive(Debug, PartialEq)]
pub(super) struct Piece {
    pub range: Range<usize>,
    /// The index of the stored passage that it is, or is the new text of.
    pub stored: Option<usize>,
}

/// All the text, in order, in pieces that reach across none of the offsets `breaks`. Only those that are `stored`
/// passages, whole and unchanged, are marked as such.
pub(super) fn cut(text: &str, is_markdown: bool, breaks: &[usize], stored: &[&str]) -> Vec<Piece> {
    let fresh = |range: Range<usize>| {
        let bounds = Vec::from_iter([range.start].iter().chain(within(breaks, &range)).chain([&range.end]).copied());
        Vec::from_iter(bounds.windows(2).flat_map(|ends| split(text, ends[0]..ends[1], is_markdown)))
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    for piece in unchanged(text, stored).into_iter().filter(|piece| within(breaks, &piece.range).is_empty()) {
        pieces.extend(fresh(done..piece.range.start));
        done = piece.range.end;
        pieces.push(piece);
    }
    pieces.extend(fresh(done..text.len()));
    pieces
}

/// Those of `breaks` that `range` reaches across.
fn within<'a>(breaks: &'a [usize], range: &Range<usize>) -> &'a [usize] {
    let later = &breaks[breaks.partition_point(|&at| at <= range.start)..];
    &later[..later.partition_point(|&at| at < range.end)]
}

/// The places where stored passages still stand. One is looked for at the start of each line and after the one before.
fn unchanged(text: &str, stored: &[&str]) -> Vec<Piece> {
    fn opening(text: &str) -> &str {
        text[..text.floor_char_boundary(32)].lines().next().unwrap_or_default().trim_end()
    }
    let mut by_opening = HashMap::<_, Vec<_>>::new();
    for (index, passage) in stored.iter().enumerate() {
        by_opening.entry(opening(passage)).or_default().push(index);
    }
    let (mut pieces, mut is_placed, mut start) = (Vec::<Piece>::new(), vec![false; stored.len()], 0);
    while start < text.len() && !stored.is_empty() {
        let rest = &text[start..];
        // One that ends in the middle of a word is the mere beginning of what has replaced it.
        let is_here = |&index: &usize| {
            let cuts_word =
                |after: &str| stored[index].ends_with(char::is_alphanumeric) && !after.starts_with([' ', '\t', '\n']);
            !is_placed[index]
                && rest.strip_prefix(stored[index]).is_some_and(|after| after.is_empty() || !cuts_word(after))
        };
        let next = Some(pieces.last().and_then(|piece| piece.stored).map_or(0, |index| index + 1));
        let alike = by_opening.get(opening(rest)).into_iter().flatten().copied();
        let found = next.filter(|&index| index < stored.len()).into_iter().chain(alike).find(is_here);
        start = match found {
            Some(index) => {
                let end = start + stored[index].len();
                is_placed[index] = true;
                pieces.push(Piece { range: start..end, stored: Some(index) });
                text.len() - text[end..].trim_start_matches([' ', '\t']).len()
            }
            None => rest.find('\n').map_or(text.len(), |end| start + end + 1),
        };
    }
    pieces
}

/// Splits at headings and blocks in Markdown, and elsewhere at the longest runs of blank lines.
fn split(text: &str, within: Range<usize>, is_markdown: bool) -> Vec<Piece> {
    let part = &text[within.clone()];
    let chunks: Vec<_> = match is_markdown {
        _ if part.trim().is_empty() => Vec::new(),
        true => MarkdownSplitter::new(PASSAGE_CHARS).chunk_indices(part).collect(),
        false => TextSplitter::new(PASSAGE_CHARS).chunk_indices(part).collect(),
    };
    let ranges = chunks.into_iter().map(|(start, chunk)| within.start + start..within.start + start + chunk.len());
    ranges.filter_map(|range| Piece::trimmed(text, range)).collect()
}

impl Piece {
    /// A new piece without the white space around `range`, but with its first line's indentation, which code needs.
    pub fn trimmed(text: &str, range: Range<usize>) -> Option<Self> {
        let part = &text[range.clone()];
        let (start, end) = (range.end - part.trim_start().len(), range.start + part.trim_end().len());
        let before = text[..start].trim_end_matches([' ', '\t']);
        let indented = if before.is_empty() || before.ends_with('\n') { before.len() } else { start };
        (start < end).then_some(Self { range: indented..end, stored: None })
    }
}

/// Joins a short addition to a short passage beside it, so that a file that grows by lines is not kept in lines.
pub(super) fn join_short(text: &str, breaks: &[usize], pieces: &mut Vec<Piece>) {
    let is_short = |piece: &Piece| text[piece.range.clone()].chars().count() < PASSAGE_CHARS.start;
    pieces.dedup_by(|next, piece| {
        let joins = piece.stored.is_some() != next.stored.is_some()
            && is_short(piece)
            && is_short(next)
            && text[piece.range.end..next.range.start].trim().is_empty()
            && next.range.end - piece.range.start <= PASSAGE_CHARS.end
            && within(breaks, &(piece.range.start..next.range.end)).is_empty();
        if joins {
            *piece = Piece { range: piece.range.start..next.range.end, stored: piece.stored.or(next.stored) };
        }
        joins
    });
}

/// Makes new pieces the successors of the stored passages that are left: first of one with the same text, then of the
/// one that has most of their sentences, and then in order. Gives the stored passages that have no successor.
pub(super) fn pair(text: &str, pieces: &mut [Piece], stored: &[&str]) -> Vec<usize> {
    let mut is_left = vec![true; stored.len()];
    pieces.iter().filter_map(|piece| piece.stored).for_each(|index| is_left[index] = false);
    let left: Vec<_> = (0..stored.len()).filter(|&index| is_left[index]).collect();
    if left.is_empty() {
        return left;
    }
    let (mut by_text, mut by_sentence) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    // Backwards, so that a sentence that several have counts for the first.
    for &index in left.iter().rev() {
        by_text.entry(stored[index]).or_default().push(index);
        by_sentence.extend(sentences(stored[index]).map(|(_, sentence)| (sentence, index)));
    }
    let mut assign = |choose: &dyn Fn(&str, &[bool]) -> Option<usize>| {
        for piece in pieces.iter_mut().filter(|piece| piece.stored.is_none()) {
            piece.stored = choose(&text[piece.range.clone()], &is_left).inspect(|&index| is_left[index] = false);
        }
    };
    assign(&|piece, is_left| by_text.get(piece)?.iter().copied().rfind(|&index| is_left[index]));
    assign(&|piece, is_left| {
        let mut holders: Vec<_> = sentences(piece).filter_map(|(_, it)| by_sentence.get(it).copied()).collect();
        holders.retain(|&index| is_left[index]);
        holders.sort_unstable();
        holders.chunk_by(usize::eq).max_by_key(|same| same.len()).map(|same| same[0])
    });
    assign(&|_, is_left| left.iter().copied().find(|&index| is_left[index]));
    left.into_iter().filter(|&index| is_left[index]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TEXT: &str = r"(\n|\n\n|# |    |```|- |é|[a-z. ]{1,90}){0,200}";

    fn passages<'a>(text: &'a str, is_markdown: bool, stored: &[&str]) -> Vec<&'a str> {
        let mut pieces = cut(text, is_markdown, &[], stored);
        join_short(text, &[], &mut pieces);
        pieces.into_iter().map(|piece| &text[piece.range]).collect()
    }

    #[test]
    fn markdown_is_split_at_its_headings() {
        let section =
            |title| format!("## {title}\n\n{}\n\n{}\n\n", "Pears keep. ".repeat(40), "So do apples. ".repeat(30));
        let text = section("Storage") + &section("Sales");
        let starts: Vec<_> = passages(&text, true, &[]).iter().filter_map(|it| it.lines().next()).collect();
        assert_eq!(starts, ["## Storage", "## Sales"]);
    }

    #[test]
    fn a_note_that_grows_by_a_line_stays_one_passage() {
        assert_eq!(passages("Prune.\nWater.\n", false, &["Prune."]), ["Prune.\nWater."]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn passages_hold_all_the_text_once_whatever_was_stored(old in TEXT, added in TEXT, is_markdown: bool) {
            let stored = passages(&old, is_markdown, &[]);
            let middle = old.floor_char_boundary(old.len() / 2);
            let text = [&old[..middle], &added, &old[middle..]].concat();
            let kept: String = passages(&text, is_markdown, &stored).concat().split_whitespace().collect();
            prop_assert_eq!(kept, text.split_whitespace().collect::<String>());
        }

        #[test]
        fn the_same_text_gives_the_same_passages_again(text in TEXT, is_markdown: bool) {
            let stored = passages(&text, is_markdown, &[]);
            prop_assert_eq!(passages(&text, is_markdown, &stored), stored);
        }
    }
}
