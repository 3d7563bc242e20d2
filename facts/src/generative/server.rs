//! JSON over HTTP to a model server, and what its failures mean for the backlog.

use std::thread;
use std::time::Duration;

use annals_net::{backoff, platform_tls};
use annals_schemas::Invalid;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::sleep;
use ureq::Agent;
use ureq::http::{StatusCode, Uri};

use crate::{BoxError, ExtractError};

/// How often a request is sent again to a server that says it is busy.
const RETRIES: u32 = 3;

/// What went wrong with one request. Only a source can quote the server, and so the message.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("cannot reach the model server")]
    Unreachable(#[source] BoxError),
    #[error("the model server did not answer in time")]
    TimedOut,
    #[error("the model server answered {0}")]
    Refused(StatusCode, #[source] BoxError),
    #[error("the model's answer hit its token limit")]
    CutShort,
    #[error("the model server's answer is not the JSON that was asked for")]
    Garbled(#[source] serde_json::Error),
}

impl Fault {
    fn is_busy(&self) -> bool {
        matches!(self, Self::Refused(status, _) if matches!(status.as_u16(), 429 | 502..=504))
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(ureq::Timeout::Global) => Self::TimedOut,
            error => Self::Unreachable(error.into()),
        }
    }
}

impl From<Fault> for ExtractError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused(status, _) if matches!(status.as_u16(), 400 | 413 | 422 | 500) => {
                Self::Message(fault.into())
            }
            Fault::Refused(..) | Fault::Unreachable(_) => Self::Unavailable(fault.into()),
            Fault::TimedOut | Fault::CutShort | Fault::Garbled(_) => Self::Message(fault.into()),
        }
    }
}

#[derive(Clone)]
pub(super) struct Server {
    agent: Agent,
    url: Uri,
    key: Option<String>,
}

impl Server {
    pub fn new(url: &str, key: Option<String>, timeout: Duration) -> Result<Self, Invalid> {
        let url = url.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url = url.ok_or_else(|| {
            Invalid::new("consolidation.url", "it must start with http:// or https:// and name a host")
        })?;
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err(Invalid::new(
                "consolidation.url",
                format!("it holds a password; put the key in {}", super::KEY_VARIABLE),
            ));
        }
        let config = Agent::config_builder()
            .tls_config(platform_tls())
            .timeout_global(Some(timeout))
            .timeout_connect(Some(timeout / 2))
            .http_status_as_error(false)
            .max_redirects(0);
        Ok(Self { agent: config.build().into(), url, key })
    }

    /// Sends `request`, and again after a pause while the server is busy.
    pub async fn post(&self, request: Value) -> Result<Value, Fault> {
        let mut failures = 0;
        loop {
            match self.post_once(request.clone()).await {
                Err(fault) if fault.is_busy() && failures < RETRIES => sleep(backoff(failures)).await,
                outcome => return outcome,
            }
            failures += 1;
        }
    }

    /// Waits on a thread of its own, because a runtime cannot shut down while one of its blocking threads hangs.
    async fn post_once(&self, request: Value) -> Result<Value, Fault> {
        let (answer, answered) = oneshot::channel();
        let server = self.clone();
        let asking = thread::Builder::new().name("annals-llm".into()).spawn(move || answer.send(server.ask(&request)));
        asking.map_err(|error| Fault::Unreachable(error.into()))?;
        answered.await.map_err(|error| Fault::Unreachable(error.into()))?
    }

    fn ask(&self, request: &Value) -> Result<Value, Fault> {
        let mut post = self.agent.post(&self.url);
        if let Some(key) = &self.key {
            post = post.header("Authorization", format!("Bearer {key}"));
        }
        let mut response = post.send_json(request)?;
        let body = response.body_mut().read_to_string()?;
        if !response.status().is_success() {
            let excerpt = body[..body.floor_char_boundary(200)].replace(char::is_control, " ");
            return Err(Fault::Refused(response.status(), excerpt.into()));
        }
        serde_json::from_str(&body).map_err(Fault::Garbled)
    }
}
