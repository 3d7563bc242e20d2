//! What one embedding model's cosines mean.

use annals_infer::Embedder;

use crate::error::Result;
use crate::projection::vector::Quantized;

const QUESTION: &str = "Which train did I take to the coast?";
const UNRELATED: [&str; 4] = [
    "The soup needs more salt, I think.",
    "We renamed the module and fixed its tests.",
    "My sister is learning the cello.",
    "Interest rates rose again this quarter.",
];
const ANSWERS: [&str; 2] =
    ["I caught the 9:15 express down to the seaside.", "We went to the beach by rail, on the slow line."];
const FOREIGN_ANSWERS: [&str; 2] = ["Я поехал к морю на утреннем поезде.", "我坐早班火车去了海边。"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct CosineScale {
    /// The usual cosine of a question to a text on another topic: about 0 for some models, and 0.7 for others.
    pub unrelated: f32,
    /// And to its answer in other words.
    pub related: f32,
    /// Whether it knows an answer in another script.
    pub is_multilingual: bool,
}

impl CosineScale {
    pub fn measure(model: &dyn Embedder) -> Result<Self> {
        let question = Quantized::new(&model.embed_query(QUESTION)?);
        let texts = model.embed_documents(&[&UNRELATED[..], &ANSWERS, &FOREIGN_ANSWERS].concat())?;
        let cosine = |vector: Quantized| question.cosine(vector.values(), vector.scale());
        let mut cosines =
            texts.iter().map(|chunks| chunks.first().map_or(0.0, |it| cosine(Quantized::new(&it.vector))));
        let mut mean = |count: usize| cosines.by_ref().take(count).sum::<f32>() / count as f32;
        let [unrelated, related, foreign] = [UNRELATED.len(), ANSWERS.len(), FOREIGN_ANSWERS.len()].map(&mut mean);
        Ok(Self { unrelated, related, is_multilingual: foreign > unrelated.midpoint(related) })
    }

    /// About 0 for a text on another topic and 1 for an answer, whatever the model.
    pub fn closeness(self, cosine: f32) -> f32 {
        (cosine - self.unrelated) / (self.related - self.unrelated).max(0.05)
    }
}
