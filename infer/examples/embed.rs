//! Gives the scripts that fit weights the vectors that Annals itself computes.
//!
//! It takes a model's name, reads a JSON string from each line, and writes each one's vector as little-endian floats.

use std::env;
use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::sync::Arc;

use annals_infer::{Embedder, Hub, LocalEmbedder};

fn main() -> Result<(), Box<dyn Error>> {
    let cache = env::var("HF_HUB_CACHE").or_else(|_| env::var("HOME").map(|home| home + "/.cache/huggingface/hub"))?;
    let hub = Hub { cache: cache.into(), offline: false, token: None, on_download: Arc::new(|_, _, _| ()) };
    let model = LocalEmbedder::load(&hub, &env::args().nth(1).ok_or("name a model")?)?;
    let texts =
        serde_json::Deserializer::from_reader(stdin().lock()).into_iter().collect::<Result<Vec<String>, _>>()?;
    for chunks in model.embed_documents(&Vec::from_iter(texts.iter().map(String::as_str)))? {
        stdout().write_all(bytemuck::cast_slice(&chunks[0].vector))?;
    }
    Ok(())
}
