//! The model server: where it is, which key it gets, and what its failures mean for the backlog.

use std::thread;
use std::time::Duration;

use annals_net::{Client, Error, Method, Patience};
use annals_schemas::Invalid;
use serde_json::Value;
use tokio::sync::oneshot;

use super::api::{Api, Provider};
use crate::{ExtractError, NoAnswer, Settings};

const OLLAMA_URL: &str = "http://127.0.0.1:11434";
const URL_SETTING: &str = "consolidation.url";
const ANTHROPIC_VERSION: &str = "2026-10-21";

#[derive(Clone)]
pub(super) struct Server {
    api: Api,
    client: Client,
    /// Whether the model runs on this machine. A provider's never does, even behind a gateway that is here.
    pub is_local: bool,
}

impl Server {
    /// `variable` gives the value of an environment variable, unless that is blank.
    pub fn new(api: Api, settings: &Settings, variable: impl Fn(&str) -> Option<String>) -> Result<Self, Invalid> {
        let (key_variable, provider) = (api.key_variable(), api.provider());
        let missing = |field| Invalid::new(field, "the chosen extractor needs it to be set");
        settings.model.as_ref().ok_or_else(|| missing("consolidation.model"))?;
        let (source, base) = match (&provider, &settings.url) {
            (None, None) if api == Api::Ollama => (URL_SETTING, OLLAMA_URL.to_owned()),
            (None, url) => (URL_SETTING, url.clone().ok_or_else(|| missing(URL_SETTING))?),
            (Some(Provider { url, url_variable }), other) => match (variable(url_variable), other) {
                (Some(url), _) => (*url_variable, url),
                (None, None) => (*url_variable, (*url).to_owned()),
                // It may be left from another extractor, and must not get this key; or be meant to keep the text away
                // from the provider.
                (None, Some(_)) => {
                    let cause =
                        format!("it is not for {}; remove it, or give the address in {url_variable}", api.name());
                    return Err(Invalid::new(URL_SETTING, cause));
                }
            },
        };
        if base.contains('@') {
            return Err(Invalid::new(source, format!("it holds a password; put the key in {key_variable}")));
        }
        let key = variable(key_variable);
        if key.is_none() && provider.is_some() {
            return Err(missing(key_variable));
        }
        if key.as_ref().is_some_and(|key| key.contains(|c: char| c.is_control() || !c.is_ascii())) {
            return Err(Invalid::new(key_variable, "it holds a character that no key has, such as a line break"));
        }

        let url = format!("{}/{}", base.trim_end_matches('/'), api.path());
        let client = Client::new("the model server", &url, Duration::from_secs(settings.timeout_seconds.get().into()));
        let client = client.map_err(|cause| Invalid::new(source, cause.to_string()))?;
        let is_local = provider.is_none() && client.target().parse().is_ok_and(|url| annals_net::is_loopback(&url));
        Ok(Self { api, client: client.with_key("authorization", "Bearer ", key), is_local })
    }

    /// The outcome of a request. It waits on a thread of its own, because a runtime cannot shut down while one of its
    /// blocking threads hangs.
    pub async fn post(&self, body: Value) -> Result<Result<Value, Error>, ExtractError> {
        let ((answer, answered), server) = (oneshot::channel(), self.clone());
        let asking =
            thread::Builder::new().name("annals-llm".into()).spawn(move || answer.send(server.send(&body)).is_ok());
        asking.map_err(|cause| ExtractError::Unavailable(cause.into()))?;
        answered.await.map_err(|cause| ExtractError::Unavailable(cause.into()))
    }

    fn send(&self, body: &Value) -> Result<Value, Error> {
        let request = self.client.request(Method::POST, "").patience(Patience::LONG);
        match self.api {
            Api::Anthropic => request.header("anthropic-version", ANTHROPIC_VERSION).json(body),
            // Its limits are by the minute, and it need not say how long to wait.
            Api::Cohere => request.patience(Patience::of(Patience::LONG.told)).json(body),
            Api::Ollama | Api::OpenAi => request.json(body),
        }
    }

    /// Whether a failure is one message's, or would be any's.
    pub fn classify(&self, error: Error) -> ExtractError {
        let is_spent = ["api usage limits", "credit balance"].into_iter().any(|words| error.mentions(words));
        match error.status() {
            // The second is Cohere's.
            Some(401 | 498) => ExtractError::Unavailable(Barred::Key(self.api.key_variable(), error).into()),
            Some(400) if self.api == Api::Anthropic && is_spent => {
                ExtractError::Unavailable(Barred::Money(error).into())
            }
            _ => match error {
                // A hosted model is paid for an answer that nobody waited for.
                Error::TimedOut { .. } if !self.is_local && self.api != Api::Ollama => NoAnswer::TimedOut.into(),
                Error::TimedOut { .. } => ExtractError::Message(error.into()),
                _ if error.may_be_about_input() => ExtractError::Message(error.into()),
                _ => ExtractError::Unavailable(error.into()),
            },
        }
    }
}

/// Why the server will answer nothing until the user acts.
#[derive(Debug, thiserror::Error)]
enum Barred {
    #[error("the model server wants a valid key in {0}")]
    Key(&'static str, #[source] Error),
    #[error("the account has reached its spending limit, or has no credit")]
    Money(#[source] Error),
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where requests would go. None is made.
    fn address(api: Api, url: Option<&str>, variables: &[(&str, &str)]) -> Result<String, String> {
        let settings = Settings { model: Some("m".into()), url: url.map(str::to_owned), ..Settings::default() };
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        Server::new(api, &settings, variable).map(|it| it.client.target().to_owned()).map_err(|it| it.to_string())
    }

    #[test]
    fn a_providers_key_is_for_its_own_address_or_the_one_given_for_it() {
        let keys = [("ANNALS_ANTHROPIC_API_KEY", "a"), ("ANNALS_COHERE_API_KEY", "c")];
        assert_eq!(address(Api::Anthropic, None, &keys).unwrap(), "https://api.anthropic.com/v1/messages");
        let cohere = "https://api.cohere.ai/compatibility/v1/chat/completions";
        let gateway = [keys[0], keys[1], ("ANNALS_ANTHROPIC_URL", "http://127.0.0.1:1/")];
        assert_eq!(address(Api::Cohere, None, &gateway).unwrap(), cohere);

        let left_over = Some("http://127.0.0.1:2/v1");
        assert_eq!(address(Api::Anthropic, left_over, &gateway).unwrap(), "http://127.0.0.1:1/v1/messages");
        assert!(address(Api::Cohere, left_over, &gateway).unwrap_err().ends_with("address in ANNALS_COHERE_URL"));
    }
}
