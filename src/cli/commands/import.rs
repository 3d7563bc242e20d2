use std::io::{self, Write};
use std::path::PathBuf;

use annals::{ErrorKind, Format, ImportOptions, ImportReport, ImportSource};
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tracing::warn;

use crate::cli::app::App;
use crate::cli::diagnostics::with_hint;
use crate::cli::output::{Inert, count};

/// Bring in transcripts, chat exports, documents, a project's files, episodes or a MemPalace palace
#[derive(clap::Args)]
#[command(
    visible_alias = "mine",
    after_help = "Examples:\n  annals import ~/.claude/projects\n  annals import chatgpt-export.zip --wing personal\n\n\
        A bad line or file is reported and stops nothing else; the exit status is then 1."
)]
pub struct Import {
    /// Files, zipped exports or folders; `-` reads JSON from stdin
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Read files as this format and, in a folder, take only those [default: told by content]
    #[arg(long, ignore_case = true, value_parser = formats())]
    format: Option<Format>,
    /// The wing of all that states none [default: the project's name]
    #[arg(long)]
    wing: Option<String>,
    /// The room of all that states none
    #[arg(long)]
    room: Option<String>,
    /// Show what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Read every file again, and bring back even what was forgotten
    #[arg(long)]
    force: bool,
    /// Name each file that was skipped, with the reason
    #[arg(long)]
    list_skipped: bool,
    /// Return once everything is durable, without waiting for it to be embedded
    #[arg(long)]
    no_wait: bool,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.as_str())).try_map(|name| name.parse::<Format>())
}

impl Import {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut options = ImportOptions::default().user(app.user_id()).dry_run(self.dry_run).force(self.force);
        options = options.list_skipped(self.list_skipped);
        options = self.format.into_iter().fold(options, ImportOptions::format);
        options = self.wing.into_iter().fold(options, ImportOptions::wing);
        options = self.room.into_iter().fold(options, ImportOptions::room);
        let sources = self.paths.into_iter().map(|path| match path.as_os_str() == "-" {
            true => ImportSource::Stream(Box::new(io::stdin())),
            false => ImportSource::Path(path),
        });

        let memory = app.memory().await?;
        let report = memory.import(sources, options).await?;
        report.problems.iter().for_each(|problem| warn!("{}", Inert(&problem.to_string())));
        if let Some(asked) = app.globals.user.as_ref().filter(|&asked| report.users.iter().any(|user| user != asked)) {
            warn!("some episodes name their own user, and went to that user rather than to {asked}");
        }
        let indexed = if self.dry_run || self.no_wait { Ok(0) } else { memory.index().await };
        app.print(&report, |out| summarise(out, &report, self.dry_run))?;
        match indexed {
            Err(error)
                if matches!(error.kind(), ErrorKind::Model | ErrorKind::ModelMismatch | ErrorKind::Unavailable) =>
            {
                warn!("the episodes are found by keyword, but not yet by meaning: {}", with_hint(&error.into()));
            }
            indexed => _ = indexed?,
        }
        ensure!(report.failed == 0, failure(&report));
        Ok(())
    }
}

fn summarise(out: &mut dyn Write, report: &ImportReport, is_dry_run: bool) -> io::Result<()> {
    let verb = if is_dry_run { "Would add" } else { "Added" };
    write!(out, "{verb} {} from {}", count(report.added, "episode"), count(report.files, "file"))?;
    match report.users.first() {
        Some(_) if report.users.len() > 1 => writeln!(out, ", for {} users.", report.users.len())?,
        Some(user) if *user != Default::default() => writeln!(out, ", for {}.", Inert(user.as_str()))?,
        _ => writeln!(out, ".")?,
    }
    let counts = [
        (report.facts, "facts added"),
        (report.updated, "updated"),
        (report.duplicates, "already stored"),
        (report.withdrawn, "withdrawn, as their files changed, are gone or are ignored"),
        (report.redacted, "secrets redacted"),
    ];
    for (number, what) in counts.into_iter().filter(|&(number, _)| number > 0) {
        writeln!(out, "{number:>8} {what}")?;
    }
    for (&reason, number) in &report.skipped {
        writeln!(out, "{number:>8} skipped: {}", reason.to_string().replace('_', " "))?;
        for skipped in report.skipped_files.iter().filter(|it| it.reason == reason) {
            writeln!(out, "{:>10} {}", "", Inert(&skipped.file.to_string_lossy()))?;
        }
    }
    Ok(())
}

fn failure(report: &ImportReport) -> String {
    let shown = report.problems.len() as u64;
    let listed =
        if shown < report.failed { format!("the first {shown} are listed above") } else { "see above".to_owned() };
    let failed =
        if report.failed == 1 { "1 line or file".to_owned() } else { format!("{} lines or files", report.failed) };
    format!("{failed} could not be imported ({listed}); nothing else was affected")
}
