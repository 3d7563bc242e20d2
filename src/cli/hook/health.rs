//! What the hooks leave for `status`, since nobody sees their output.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use annals::Time;
use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::state;
use crate::cli::output::Inert;

const SUCCESS: &str = "hooks/last-success.json";
const FAILURE: &str = "hooks/last-failure.json";

/// Each part has a file of its own, so that one session's success never overwrites another's failure.
#[derive(Serialize)]
pub struct Health {
    pub last_success: Option<Time>,
    pub last_failure: Option<Failure>,
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    time: Time,
    /// None if the input did not say.
    event: Option<String>,
    cause: String,
}

impl Health {
    pub fn of(store: &Path) -> Self {
        Self { last_success: state::load(&store.join(SUCCESS)), last_failure: state::load(&store.join(FAILURE)) }
    }

    /// Writes lines of `status`, if a hook has ever run.
    pub fn show(&self, out: &mut dyn Write) -> io::Result<()> {
        self.last_success.iter().try_for_each(|time| writeln!(out, "Hooks          last succeeded at {time}"))?;
        self.last_failure.iter().try_for_each(|failure| writeln!(out, "Hooks          {}", Inert(&failure.to_string())))
    }

    pub(super) fn record(store: &Path, event: Option<&str>, outcome: Result<(), String>) -> Result<()> {
        match outcome {
            Ok(()) => state::save(&store.join(SUCCESS), &Time::now()),
            Err(cause) => state::save(
                &store.join(FAILURE),
                &Failure { time: Time::now(), event: event.map(str::to_owned), cause },
            ),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hook = self.event.as_ref().map_or("a hook".to_owned(), |event| format!("the {event} hook"));
        write!(f, "{hook} failed at {}: {}", self.time, self.cause)
    }
}
