//! Warnings and errors. They go to stderr, so that stdout holds only results or protocol.

use std::fmt;
use std::io;

use annals::{ErrorKind, Memory, UserMemory};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::cli::output::Inert;

/// Prints the library's warnings, or what `ANNALS_LOG` asks for, such as `debug` or `annals=trace`.
pub fn install() {
    let asked = std::env::var("ANNALS_LOG").ok().and_then(|filter| filter.parse().ok());
    let filter: Targets = asked.unwrap_or_else(|| Targets::new().with_target("annals", LevelFilter::WARN));
    let layer = tracing_subscriber::fmt::layer().event_format(Plain).with_writer(io::stderr);
    tracing_subscriber::registry().with(layer).with(filter).init();
}

/// Tells the user something that they should know about a result.
pub fn note(message: impl fmt::Display) {
    eprintln!("note: {}", Inert(&message.to_string()));
}

/// Says so if the wing that a command was told to keep to does not exist. That takes a pass over the episodes.
pub async fn note_unknown_wing(user: &UserMemory, wing: Option<&str>) -> annals::Result<()> {
    let Some(wing) = wing else { return Ok(()) };
    match user.wing(wing).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            note(with_hint(&error.into()));
            Ok(())
        }
        found => found.map(drop),
    }
}

/// Says so if nothing was ever written where `memory` was opened, as under a mistyped `--store`.
pub async fn note_no_store(memory: &Memory) -> annals::Result<()> {
    if !memory.folder().exists() && memory.status().await?.events == 0 {
        note(format!("there is no store at {}", memory.folder().display()));
    }
    Ok(())
}

/// Says so if a job that is for every user will cover only one.
pub fn note_confined(memory: &Memory) {
    if let Some(user) = memory.confined_to() {
        note(format!("this PostgreSQL role is confined, so this covers only user {user}"));
    }
}

/// An error, its causes and its hint, as one line.
pub fn with_hint(error: &anyhow::Error) -> String {
    hint(error).map_or_else(|| describe(error), |hint| format!("{}; {hint}", describe(error)))
}

fn hint(error: &anyhow::Error) -> Option<&str> {
    error.downcast_ref::<annals::Error>()?.hint()
}

/// Prints why the command failed, with a hint where there is one, and gives its exit code.
pub fn report(error: &anyhow::Error) -> u8 {
    // A reader such as `head` has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    eprintln!("error: {}", Inert(describe(error).trim_end()));
    if let Some(hint) = hint(error) {
        eprintln!("hint: {}", Inert(hint));
    }
    1
}

/// An error and its causes, on one line. One of the library's says all that its own sources do.
pub fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().position(|cause| cause.is::<annals::Error>()).map_or(usize::MAX, |index| index + 1);
    error.chain().take(causes).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Formats an event as `warning: what happened`.
struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        match *event.metadata().level() {
            Level::WARN => write!(writer, "warning: ")?,
            level => write!(writer, "{} {}: ", level.as_str().to_lowercase(), event.metadata().target())?,
        }
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
