//! The `[consolidation]` table of `annals.toml`.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};

use annals_schemas::{Assertion, Role};
use serde::{Deserialize, Deserializer, de};

use crate::Predicate;

/// How episodes become facts.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Whether the background workers consolidate. If not, episodes wait until someone asks.
    pub background: bool,
    /// Which extractor reads the episodes.
    pub extractor: ExtractorKind,
    /// The server's name for its model, or the name or folder of a FLAN-T5 model for the local extractor.
    pub model: Option<String>,
    /// The name or folder of the all-MiniLM-L6-v2 with which the local extractor chooses clauses and questions.
    pub router_model: Option<String>,
    /// The base URL of Ollama, by default its usual port on this machine, or of an OpenAI-compatible server.
    pub url: Option<String>,
    /// Whether the server is sent a message's plans and orders, the turn before it and the nearest facts, as well as its
    /// asserted clauses. By default, only a model on this machine is.
    pub send_context: Option<bool>,
    /// How long a server may take over one message.
    pub timeout_seconds: NonZeroU32,
    /// How many messages are read at once. By default a server is sent one, and the local extractor takes half the
    /// cores in the background and all of them on demand.
    pub threads: Option<NonZeroUsize>,
    /// How often the idle worker looks for other processes' episodes.
    pub interval_seconds: NonZeroU32,
    /// Whether the assistant's turns are read, as well as people's.
    pub read_assistant: bool,
    /// Predicates to add to the built-in ones, or to replace them.
    #[serde(deserialize_with = "predicates")]
    pub predicates: BTreeMap<String, Predicate>,
}

impl Settings {
    /// The roles whose episodes are read. Tool output, documents and injected context never are.
    pub fn roles(&self) -> &'static [Role] {
        if self.read_assistant { &[Role::User, Role::Assistant] } else { &[Role::User] }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            background: true,
            extractor: ExtractorKind::Local,
            model: None,
            router_model: None,
            url: None,
            send_context: None,
            timeout_seconds: const { NonZeroU32::new(120).unwrap() },
            threads: None,
            interval_seconds: const { NonZeroU32::new(10).unwrap() },
            read_assistant: false,
            predicates: BTreeMap::new(),
        }
    }
}

/// The extractors that settings can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ExtractorKind {
    /// FLAN-T5, in this process.
    Local,
    /// A generative model behind Ollama's API.
    Ollama,
    /// A generative model behind an OpenAI-compatible API.
    OpenAi,
    /// A model that Anthropic hosts.
    Anthropic,
    /// A model that Cohere hosts.
    Cohere,
}

fn predicates<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Predicate>, D::Error> {
    let predicates = BTreeMap::<String, Predicate>::deserialize(deserializer)?;
    match predicates.keys().find(|name| name.is_empty() || **name != Assertion::predicate_named(name)) {
        Some(name) => Err(de::Error::custom(format!("the predicate {name:?} needs a name like lives_in"))),
        None => Ok(predicates),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Vocabulary;

    const SAILS: &str = "[predicates.sails]\nquestion = 'What do I sail?'\nstatement = 'I sail {}.'\n";

    #[test]
    fn a_user_extends_the_vocabulary() {
        let settings: Settings = toml::from_str(&format!("{SAILS}cues = 'sails?'")).unwrap();
        let vocabulary = Vocabulary::new(&settings.predicates);
        let sails = vocabulary.get("sails").unwrap();
        assert_eq!(sails.statement.of("a ketch"), "I sail a ketch.");
        assert!(sails.is_cued_by("She Sails") && !sails.is_cued_by("a sailor"));
        assert!(vocabulary.get("lives_in").is_some());
    }

    #[test]
    fn mistakes_are_named() {
        for (table, complaint) in [
            ("thraeds = 2", "unknown field `thraeds`"),
            ("threads = 0", "nonzero"),
            ("extractor = 'gpt'", "`local`, `ollama`, `openai`"),
            (&SAILS.replace("{}", "it"), "needs {} where its object goes"),
            (&SAILS.replace(".sails", ".Sails"), "needs a name like lives_in"),
            (&format!("{SAILS}cues = '('"), "unclosed group"),
        ] {
            let error = toml::from_str::<Settings>(table).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
