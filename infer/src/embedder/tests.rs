use std::fs;

use serde::Deserialize;

use super::*;
use crate::Hub;
use crate::testing::{hub, reference};

const MINI_LM: &str = "sentence-transformers/all-MiniLM-L6-v2";

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn assert_matches_reference(model: &str) {
    #[derive(Deserialize)]
    struct Case {
        text: String,
        #[serde(default)]
        is_query: bool,
        vector: Vec<f32>,
    }
    let embedder = LocalEmbedder::load(&hub(), model).unwrap();
    for Case { text, is_query, vector } in reference::<Vec<Case>>(model) {
        let actual = match is_query {
            true => embedder.embed_query(&text).unwrap(),
            false => embedder.embed_documents(&[&text]).unwrap().remove(0).remove(0).vector,
        };
        assert!((cosine(&actual, &actual) - 1.0).abs() < 1e-5);
        assert!(cosine(&actual, &vector) > 0.997, "{text}: {}", cosine(&actual, &vector));
    }
}

#[test]
fn mini_lm_matches_the_reference() {
    assert_matches_reference(MINI_LM);
}

#[test]
fn e5_matches_the_reference_with_its_prefixes() {
    assert_matches_reference("intfloat/e5-small-v2");
}

#[test]
fn the_multilingual_model_matches_the_reference() {
    assert_matches_reference("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2");
}

#[test]
fn a_vector_does_not_depend_on_its_batch() {
    let embedder = LocalEmbedder::load(&hub(), MINI_LM).unwrap();
    let texts: Vec<_> = [3, 0, 1, 70, 9, 2, 31].map(|count| "Teo plays the oboe. ".repeat(count)).into();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    let alone: Vec<_> = texts.iter().flat_map(|text| embedder.embed_documents(&[text]).unwrap()).collect();
    assert_eq!(embedder.embed_documents(&texts).unwrap(), alone);
    assert!(embedder.embed_documents(&[]).unwrap().is_empty());
}

#[test]
fn the_end_of_a_long_text_can_be_found() {
    let embedder = LocalEmbedder::load(&hub(), MINI_LM).unwrap();
    let text = "The café's budget was approved. ".repeat(90) + &"My cat is allergic to salmon. ".repeat(10);
    let chunks = embedder.embed_documents(&[&text]).unwrap().remove(0);
    let passages: Vec<_> = chunks.iter().map(|chunk| &text[chunk.span.clone()]).collect();
    assert_eq!(passages.concat(), text);
    assert!(passages.iter().all(|passage| passage.trim_end().ends_with('.')));

    let query = embedder.embed_query("pet food allergies").unwrap();
    assert!(cosine(&query, &chunks[chunks.len() - 1].vector) > cosine(&query, &chunks[0].vector) + 0.1);
}

#[test]
fn a_long_query_is_truncated_and_markers_in_it_are_text() {
    let embedder = LocalEmbedder::load(&hub(), MINI_LM).unwrap();
    let embed = |query: &str| embedder.embed_query(query).unwrap();
    assert_eq!(embed(&"déjà ".repeat(1_000_000)), embed(&"déjà ".repeat(300)));
    assert_eq!(embed("a [SEP] b"), embed("a [ sep ] b"));
}

/// A folder with a copy of MiniLM, and an empty cache that allows no downloads.
struct Copy {
    folder: tempfile::TempDir,
    hub: Hub,
}

impl Copy {
    fn new() -> Self {
        let (folder, hub) = (tempfile::tempdir().unwrap(), hub());
        fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        for file in ["config.json", "modules.json", "1_Pooling/config.json", "tokenizer.json", "model.safetensors"] {
            fs::copy(hub.open(MINI_LM).unwrap().path(file).unwrap(), folder.path().join(file)).unwrap();
        }
        Self { hub: Hub { cache: folder.path().join("cache"), offline: true, ..hub }, folder }
    }

    fn embed(&self) -> Result<Vec<f32>> {
        LocalEmbedder::load(&self.hub, self.folder.path().to_str().unwrap())?.embed_query("Teo plays the oboe")
    }

    fn embed_with(&self, file: &str, contents: &str) -> Result<Vec<f32>> {
        fs::write(self.folder.path().join(file), contents).unwrap();
        self.embed()
    }
}

#[test]
fn packed_weights_that_are_damaged_stale_or_unwritable_change_nothing() {
    let copy = Copy::new();
    let expected = LocalEmbedder::load(&hub(), MINI_LM).unwrap().embed_query("Teo plays the oboe").unwrap();
    assert_eq!(copy.embed().unwrap(), expected);
    let mut saved = fs::read_dir(copy.hub.cache.join(".annals")).unwrap().map(|entry| entry.unwrap().path());
    let saved = saved.find(|path| path.extension().unwrap() == "int8").unwrap();
    let good = fs::read(&saved).unwrap();

    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 0x40;
    for damaged in [&flipped[..], &good[..good.len() / 2], &[]] {
        fs::write(&saved, damaged).unwrap();
        assert_eq!(copy.embed().unwrap(), expected);
        assert!(fs::read(&saved).unwrap() == good);
    }

    let weights = fs::File::options().write(true).open(copy.folder.path().join("model.safetensors")).unwrap();
    weights.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(copy.embed().unwrap(), expected);
    assert!(fs::read(&saved).unwrap() != good, "changed weights are packed again");

    fs::remove_dir_all(&copy.hub.cache).unwrap();
    assert_eq!(copy.embed_with("cache", "a file where the folder should be").unwrap(), expected);
}

#[test]
fn settings_that_change_the_vector_are_honoured() {
    let copy = Copy::new();
    let (plain, original) = (copy.embed().unwrap(), LocalEmbedder::load(&hub(), MINI_LM).unwrap());
    let with_settings = |json| copy.embed_with("config_sentence_transformers.json", json).unwrap();
    let prompted = with_settings(r#"{"prompts": {"topic": "music: ", "query": null}, "default_prompt_name": "topic"}"#);
    assert_eq!(prompted, original.embed_query("music: Teo plays the oboe").unwrap());
    let mut start = plain[..128].to_vec();
    normalise(&mut start).unwrap();
    assert!(cosine(&with_settings(r#"{"truncate_dim": 128}"#), &start) > 0.9999);
    assert_eq!(with_settings(r#"{"similarity_fn_name": "dot"}"#), plain);

    let read = |file| fs::read_to_string(copy.folder.path().join(file)).unwrap();
    let cased = read("tokenizer.json").replace(r#""lowercase":true"#, r#""lowercase":false"#);
    assert_ne!(copy.embed_with("tokenizer.json", &cased).unwrap(), plain);
    assert_eq!(copy.embed_with("sentence_bert_config.json", r#"{"do_lower_case": true}"#).unwrap(), plain);

    fs::rename(copy.folder.path().join("1_Pooling"), copy.folder.path().join("pooler")).unwrap();
    assert_eq!(copy.embed_with("modules.json", &read("modules.json").replace("1_Pooling", "pooler")).unwrap(), plain);
}

#[test]
fn a_folder_is_read_for_its_settings_and_refused_by_name() {
    let copy = Copy::new();
    let mean = copy.embed().unwrap();
    let prefixed =
        copy.embed_with("config_sentence_transformers.json", r#"{"prompts": {"query": "music: "}}"#).unwrap();
    assert!((0.7..0.99).contains(&cosine(&mean, &prefixed)));
    let first = copy.embed_with("1_Pooling/config.json", r#"{"pooling_mode": "cls"}"#).unwrap();
    assert!((0.2..0.9).contains(&cosine(&prefixed, &first)));

    // In reverse order of reading, so that each fault hides the ones before it.
    for (file, contents, complaint) in [
        ("model.safetensors", "version 1", "model.safetensors of model"),
        ("tokenizer_config.json", r#"{"model_max_length": 4}"#, "it has a limit of 4 tokens"),
        ("sentence_bert_config.json", r#"{"max_seq_length": 3}"#, "it has a limit of 3 tokens"),
        ("config_sentence_transformers.json", r#"{"similarity_fn_name": "manhattan"}"#, "the similarity"),
        ("config_sentence_transformers.json", r#"{"model_type": "ColBERT", "prompts": {"query": "q"}}"#, "ColBERT"),
        ("1_Pooling/config.json", r#"{"pooling_mode": "mean", "include_prompt": false}"#, "include_prompt"),
        ("1_Pooling/config.json", r#"{"pooling_mode": ["cls", "mean"]}"#, r#"it has the pooling ["cls", "mean"]"#),
        ("1_Pooling/config.json", r#"{"pooling_mode_max_tokens": true}"#, r#"it has the pooling ["max_tokens"]"#),
        ("modules.json", r#"[{"type": "sentence_transformers.models.Dense"}]"#, "it has the modules Dense"),
        ("modules.json", r#"[{"type": "own.Transformer"}, {"type": "own.Pooling"}]"#, "the modules own.Transformer"),
        ("modules.json", r#"[{"type": "sentence_transformers.models.Pooling", "path": "../a"}]"#, "a module in"),
        ("sentence_bert_config.json", r#"{"query_length": 32}"#, "it has query_length = 32"),
        ("config.json", r#"{"model_type": "mpnet"}"#, r#"it has the architecture "mpnet""#),
        ("config.json", "{", "is damaged"),
    ] {
        let message = copy.embed_with(file, contents).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}
