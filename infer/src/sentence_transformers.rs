//! What a model's sentence-transformers files ask for. Whatever changes its output is honoured or refused.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::bert_config::Pooling;
use crate::error::{ModelError, Result};
use crate::hub::ModelFiles;

/// How texts are given to the network.
pub(super) struct Input {
    pub max_tokens: usize,
    pub is_lowercased: bool,
}

/// How an embedder makes vectors.
pub(super) struct Recipe {
    pub input: Input,
    /// What stands before queries, and before documents.
    pub prompts: [String; 2],
    pub pooling: Pooling,
    /// How many leading dimensions are kept.
    pub dimensions: usize,
}

/// An entry of `modules.json`.
#[derive(Deserialize)]
struct Module {
    r#type: String,
    #[serde(default)]
    path: String,
}

impl Module {
    /// The name of one of the library's own classes. Any other keeps its package, and so matches none.
    fn kind(&self) -> &str {
        self.r#type.strip_prefix("sentence_transformers.").and_then(|it| it.rsplit('.').next()).unwrap_or(&self.r#type)
    }
}

/// `config_sentence_transformers.json`.
#[derive(Deserialize, Default)]
#[serde(default)]
struct ModelSettings {
    model_type: Option<String>,
    prompts: BTreeMap<String, Option<String>>,
    default_prompt_name: Option<String>,
    similarity_fn_name: Option<String>,
    truncate_dim: Option<usize>,
}

impl ModelSettings {
    fn load(files: &ModelFiles) -> Result<Self> {
        Ok(files.optional_json("config_sentence_transformers.json")?.unwrap_or_default())
    }

    fn prompt(&self, name: &str) -> Option<&str> {
        self.prompts.get(name)?.as_deref().filter(|prompt| !prompt.is_empty())
    }

    fn default_prompt(&self) -> Option<&str> {
        self.prompt(self.default_prompt_name.as_ref()?)
    }

    fn prompts_of(&self, model: &str) -> [&str; 2] {
        let document = ["document", "passage", "corpus"].into_iter().find_map(|name| self.prompt(name));
        // The E5 models state their prompts only in prose, so they are known by name.
        let base_name = Path::new(model).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match (self.prompt("query"), document, self.default_prompt()) {
            (None, None, Some(default)) => [default; 2],
            (None, None, None) if base_name.split(['-', '_']).any(|word| word == "e5") => ["query: ", "passage: "],
            (query, document, _) => [query, document].map(Option::unwrap_or_default),
        }
    }
}

impl Recipe {
    /// As in sentence-transformers, a bare BERT gets the mean of its tokens.
    pub(super) fn load(files: &ModelFiles) -> Result<Self> {
        let refuse = |found, wanted| Err(ModelError::unsupported(files.name, found, wanted));
        let (input, settings) = (Input::load(files, "feature-extraction")?, ModelSettings::load(files)?);
        let prompts = settings.prompts_of(files.name).map(String::from);
        let modules = modules(files)?;
        let (pooling, is_normalised) = match &modules.iter().map(Module::kind).collect::<Vec<_>>()[..] {
            [] => (Pooling::Mean, false),
            ["Transformer", "Pooling", rest @ ..] if matches!(rest, [] | ["Normalize"]) => {
                (pooling(files, &modules[1].path, prompts != ["", ""])?, !rest.is_empty())
            }
            kinds => {
                return refuse(format!("the modules {}", kinds.join(", ")), "mean or CLS pooling as its last layer");
            }
        };
        match (settings.model_type.as_deref(), settings.similarity_fn_name.as_deref(), settings.truncate_dim) {
            (Some(kind), ..) if kind != "SentenceTransformer" => {
                refuse(format!("the type {kind}"), "one vector a text")
            }
            // Between whole vectors of length one, the dot product and the distance rank as the cosine does.
            (_, Some(similarity), cut)
                if similarity != "cosine" && !(is_normalised && cut.is_none() && similarity != "manhattan") =>
            {
                refuse(format!("the similarity {similarity:?}"), "vectors that are compared by cosine")
            }
            (.., Some(0)) => refuse("a truncate_dim of 0".into(), "some dimensions"),
            (.., cut) => Ok(Self { input, prompts, pooling, dimensions: cut.unwrap_or(usize::MAX) }),
        }
    }
}

impl Input {
    /// That of a cross-encoder, which must be a classifier and nothing more.
    pub(super) fn of_cross_encoder(files: &ModelFiles) -> Result<Self> {
        // The default is known to ask for nothing, and a cache may lack the record that it has no such files.
        if files.is_pinned() {
            return Ok(Self { max_tokens: usize::MAX, is_lowercased: false });
        }
        let found = match &modules(files)?.iter().map(Module::kind).collect::<Vec<_>>()[..] {
            _ if ModelSettings::load(files)?.default_prompt().is_some() => "a default prompt".into(),
            [] | ["Transformer"] => return Self::load(files, "sequence-classification"),
            kinds => format!("the modules {} and no classifier", kinds.join(", ")),
        };
        Err(ModelError::unsupported(files.name, found, "a classifier that reads a query and a passage as they are"))
    }

    fn load(files: &ModelFiles, task: &str) -> Result<Self> {
        let settings: Map<String, Value> = files.optional_json("sentence_bert_config.json")?.unwrap_or_default();
        if let Some((name, value)) = settings.iter().find(|(name, value)| !is_honoured(name, value, task)) {
            let found = format!("{name} = {value} in sentence_bert_config.json");
            return Err(ModelError::unsupported(files.name, found, "the default for that"));
        }
        let limit = match settings.get("max_seq_length").and_then(Value::as_f64) {
            None => {
                files.optional_json::<Value>("tokenizer_config.json")?.and_then(|it| it["model_max_length"].as_f64())
            }
            limit => limit,
        };
        Ok(Self {
            // A tokenizer with no limit gives 1e30, which saturates.
            max_tokens: limit.map_or(usize::MAX, |limit| limit as usize),
            is_lowercased: settings.get("do_lower_case").is_some_and(|value| value == true),
        })
    }
}

/// Whether a setting of `sentence_bert_config.json` is one that is read, or that leaves the output as it is.
fn is_honoured(name: &str, value: &Value, task: &str) -> bool {
    match name {
        "max_seq_length" | "do_lower_case" | "unpad_inputs" | "backend" => true,
        "transformer_task" => value == task,
        "module_output_name" => value == "token_embeddings" || value == "scores",
        "modality_config" => {
            let output = &value["text"]["method_output_name"];
            value.get("message").is_none() && (output == "last_hidden_state" || output == "logits")
        }
        _ => value.is_null() || value.as_object().is_some_and(|it| it.keys().all(|key| key == "trust_remote_code")),
    }
}

/// The modules. Only the first is at the model's root, and the others are in folders right below it.
fn modules(files: &ModelFiles) -> Result<Vec<Module>> {
    let modules: Vec<Module> = files.optional_json("modules.json")?.unwrap_or_default();
    let is_plain = |path: &str| path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_misplaced =
        |it: &&Module| if it.kind() == "Transformer" { !it.path.is_empty() } else { !is_plain(&it.path) };
    match modules.iter().find(is_misplaced) {
        Some(it) => Err(ModelError::unsupported(files.name, format!("a module in {:?}", it.path), "the usual layout")),
        None => Ok(modules),
    }
}

fn pooling(files: &ModelFiles, folder: &str, has_prompts: bool) -> Result<Pooling> {
    let refuse = |found, wanted| Err(ModelError::unsupported(files.name, found, wanted));
    let settings: Map<String, Value> = files.json(format!("{folder}/config.json").trim_start_matches('/'))?;
    if has_prompts && settings.get("include_prompt").is_some_and(|value| value == false) {
        return refuse("pooling that leaves out the prompt (include_prompt)".into(), "pooling over every token");
    }
    // Older files have a flag for each mode, and newer ones name a mode or list several.
    let modes: Vec<_> = match settings.get("pooling_mode") {
        Some(Value::String(mode)) => vec![mode.as_str()],
        Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
        _ => settings
            .iter()
            .filter_map(|(key, value)| key.strip_prefix("pooling_mode_").filter(|_| value == true))
            .collect(),
    };
    match modes[..] {
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::First),
        _ => refuse(format!("the pooling {modes:?}"), "mean or CLS pooling as its last layer"),
    }
}
