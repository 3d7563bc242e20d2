//! A cross-encoder's second opinion of the best hits.

use annals_infer::Reranker;

use super::contribution::Contribution;
use super::hit::Hit;
use crate::error::Result;
use crate::threads;

/// How many hits are read again, whatever the limit.
pub(super) const DEPTH: usize = 20;
/// What one logit counts for, beside the first score.
const WEIGHT: f32 = 0.25;
/// How much of a hit, and of the end of the question that it answers, is read.
const PASSAGE_BYTES: usize = 600;
const QUESTION_BYTES: usize = 120;

/// Reorders the first of `hits`, one for each of `questions`: the turn that it replies to, if any.
///
/// A hit gains by how far its logit is above the lowest, so none falls below those that were not read.
pub(super) fn rerank(model: &Reranker, query: &str, hits: &mut [Hit], questions: &[Option<String>]) -> Result<()> {
    let hits = &mut hits[..questions.len()];
    let texts: Vec<_> = hits.iter().zip(questions).map(|(hit, question)| text(hit, question.as_deref())).collect();
    let texts = Vec::from_iter(texts.iter().map(String::as_str));
    let logits = threads::for_models(texts.iter().map(|text| text.len()).sum(), || model.score(query, &texts))?;
    let lowest = logits.iter().copied().fold(f32::INFINITY, f32::min);
    for (hit, logit) in hits.iter_mut().zip(logits) {
        let contribution = Contribution::new("rerank", WEIGHT, logit - lowest);
        hit.score += contribution.points();
        if !hit.signals.is_empty() {
            hit.signals.push(contribution);
        }
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(())
}

fn text(hit: &Hit, question: Option<&str>) -> String {
    let question = question.map_or("", |it| &it[it.ceil_char_boundary(it.len().saturating_sub(QUESTION_BYTES))..]);
    let speaker = hit.episode.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
    format!("{question} {speaker}{}", hit.passage(PASSAGE_BYTES).text)
}
