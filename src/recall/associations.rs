//! What can be read in an embedding model's vectors besides likeness: what a task needs, and what must not be forgotten.
//!
//! `benches/recall/associations.py` fits the weights for each model. With any other model, recall goes by likeness alone.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::projection::keyword::analysis;
use crate::projection::vector::Quantized;
use crate::store::{CosineScale, ModelRecord};

const DIMENSIONS: usize = 384;
/// Words are weighed by their first letters, hashed into this many places.
const WORD_PLACES: usize = 8192;
const WORD_LETTERS: usize = 6;

static KNOWN: LazyLock<[Associations; 2]> = LazyLock::new(|| {
    [
        Associations::read(
            include_bytes!("weights/all-MiniLM-L6-v2.bin"),
            CosineScale { unrelated: 0.055, related: 0.525, is_multilingual: false },
        ),
        Associations::read(
            include_bytes!("weights/paraphrase-multilingual-MiniLM-L12-v2.bin"),
            CosineScale { unrelated: 0.06, related: 0.57, is_multilingual: true },
        ),
    ]
});

pub(crate) struct Associations {
    /// As [`CosineScale::measure`] finds it, which is too slow for a hook.
    pub scale: CosineScale,
    model: ModelRecord,
    idle: Affine,
    vital: Affine,
    instruction: Affine,
    /// One for each dimension.
    need: Vec<Affine>,
}

/// A weighted sum of a unit vector's dimensions and, if there are more weights than those, of a text's words.
struct Affine {
    scale: f32,
    bias: f32,
    weights: &'static [i8],
}

impl Associations {
    pub fn of(model: &ModelRecord) -> Option<&'static Self> {
        KNOWN.iter().find(|known| known.model.is_same_model(model))
    }

    /// The direction of what a request needs to be known, though it does not say so: from dinner towards allergies.
    pub fn need(&self, request: &Quantized) -> Quantized {
        Quantized::new(&Vec::from_iter(self.need.iter().map(|it| it.of_vector(request))))
    }

    /// The log odds that a prompt is routine or general, so that no memory would help.
    pub fn idleness(&self, prompt: &str, vector: &Quantized) -> f32 {
        self.idle.of_text(&places(prompt), vector)
    }

    /// The log odds that a statement is dangerous to forget, and that it is a lasting instruction.
    pub fn standing(&self, statement: &str, vector: &Quantized) -> [f32; 2] {
        let places = places(statement);
        [&self.vital, &self.instruction].map(|it| it.of_text(&places, vector))
    }

    fn read(mut file: &'static [u8], scale: CosineScale) -> Self {
        let mut next = |length: usize| {
            let row = file.split_off(..8 + length).expect("the weights are whole");
            let [scale, bias] = [0, 1].map(|at| f32::from_le_bytes(row.as_chunks().0[at]));
            Affine { scale, bias, weights: bytemuck::cast_slice(&row[8..]) }
        };
        let model = ModelRecord { name: String::new(), probe: next(DIMENSIONS).weights.to_vec() };
        let [idle, vital, instruction] = [DIMENSIONS + WORD_PLACES; 3].map(&mut next);
        Self { scale, model, idle, vital, instruction, need: [DIMENSIONS; DIMENSIONS].map(next).into() }
    }
}

impl Affine {
    fn of_vector(&self, vector: &Quantized) -> f32 {
        vector.cosine(&self.weights[..DIMENSIONS], self.scale) + self.bias
    }

    fn of_text(&self, places: &HashSet<usize>, vector: &Quantized) -> f32 {
        let words: i32 = places.iter().map(|place| i32::from(self.weights[DIMENSIONS + place])).sum();
        self.of_vector(vector) + self.scale * words as f32
    }
}

/// Those of a text's words, and of its first word as such.
fn places(text: &str) -> HashSet<usize> {
    let small = text.to_lowercase();
    let words = || analysis::words(&small).map(|word| word.chars().take(WORD_LETTERS).collect::<String>());
    let all = words().take(1).map(|first| format!("^{first}")).chain(words());
    all.map(|word| crc32fast::hash(word.as_bytes()) as usize % WORD_PLACES).collect()
}

pub(super) fn probability(log_odds: f32) -> f32 {
    (1.0 + (-log_odds).exp()).recip()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use annals_infer::{Hub, LocalEmbedder};

    use super::*;

    #[test]
    fn each_known_scale_is_its_models_own() {
        let cache = dirs::home_dir().unwrap().join(".cache/huggingface/hub");
        let hub = Hub { cache, offline: false, token: None, on_download: Arc::new(|_, _, _| ()) };
        let measured = ["all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"].map(|name| {
            CosineScale::measure(&LocalEmbedder::load(&hub, &format!("sentence-transformers/{name}")).unwrap()).unwrap()
        });
        for (Associations { scale, .. }, own) in KNOWN.iter().zip(measured) {
            let error = (scale.unrelated - own.unrelated).abs() + (scale.related - own.related).abs();
            assert!(error < 0.02 && scale.is_multilingual == own.is_multilingual, "{measured:?}");
        }
    }
}
