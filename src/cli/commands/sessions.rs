use std::io::{self, Write};

use annals::{Commit, SessionDigest, Task, Time, UserMemory};
use anyhow::{Result, bail};

use crate::cli::app::App;
use crate::cli::diagnostics::{note, note_unknown_wing};
use crate::cli::output::{self, FAINT, Inert, STRONG};
use crate::cli::requests;

/// How many tasks of each session a list shows, and how many files of each task.
const MAX_LISTED: usize = 4;
/// Text is wrapped at this many characters.
const WIDTH: usize = 100;

/// List what each session was asked and did, by day, branch or file
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals sessions --branch fix/drift\n  annals sessions --file scale.rs --since 2024-03-04\n  \
    annals sessions --day 2024-03-05\n  annals sessions standup-12"
)]
pub struct Sessions {
    #[command(flatten)]
    flags: requests::Sessions,
}

impl Sessions {
    pub async fn run(self, app: &App) -> Result<()> {
        let (user, wing, name) = (app.user().await?, self.flags.wing.clone(), self.flags.session.clone());
        let page = user.sessions(self.flags.query()?).await?;
        if page.sessions.is_empty() {
            note_unknown_wing(&user, wing.as_deref()).await?;
            if let Some(name) = &name {
                bail!("no session named {name:?} was found; `annals sessions` lists them");
            }
        }
        app.print(&page, |out| {
            if page.sessions.is_empty() {
                writeln!(out, "No sessions.")?;
            }
            let mut sheet = Sheet { out, user: &user, is_full: name.is_some() };
            for (digest, gap) in page.sessions.iter().zip([""].into_iter().chain(std::iter::repeat("\n"))) {
                write!(sheet.out, "{gap}")?;
                sheet.session(digest)?;
            }
            page.next.iter().for_each(|next| note(format!("there are more: add --cursor {next}")));
            Ok(())
        })
    }
}

struct Sheet<'a> {
    out: &'a mut dyn Write,
    user: &'a UserMemory,
    /// Whether to leave nothing out.
    is_full: bool,
}

impl Sheet<'_> {
    fn session(&mut self, digest: &SessionDigest) -> io::Result<()> {
        let ([day, start], [last_day, end]) = (self.when(digest.started), self.when(digest.ended));
        let end = if last_day == day { end } else { format!("{last_day} {end}") };
        write!(self.out, "{STRONG}{day} {start} to {end}{STRONG:#}")?;
        for label in [digest.wing.clone().unwrap_or_default(), digest.branches.join(", ")] {
            if !label.is_empty() {
                write!(self.out, "  {}", Inert(&label))?;
            }
        }
        let source = digest.source.as_deref().unwrap_or("session");
        writeln!(self.out, "  {FAINT}{} {}{FAINT:#}", Inert(source), Inert(&digest.session))?;

        let shown = if self.is_full { digest.tasks.iter().collect() } else { foremost(&digest.tasks) };
        shown.iter().try_for_each(|task| self.task(task))?;
        let is_full = self.is_full;
        for ends in digest.open.chunk_by(|a, b| a.kind == b.kind && !is_full) {
            let texts: Vec<_> = ends.iter().map(|end| end.text.as_str()).collect();
            self.field("Open", &format!("{}: {}", ends[0].kind.as_str(), texts.join("; ")))?;
        }
        match digest.tasks.len() - shown.len() + digest.other_tasks {
            0 => Ok(()),
            more => {
                let (more, name) = (output::count(more, "other task"), Inert(&digest.session));
                writeln!(self.out, "  {FAINT}and {more}: annals sessions {name}{FAINT:#}")
            }
        }
    }

    fn task(&mut self, task: &Task) -> io::Result<()> {
        if self.is_full {
            let [day, minute] = self.when(task.started);
            let id = task.request.as_ref().map(|it| it.episode.short().to_string()).unwrap_or_default();
            writeln!(self.out, "\n  {STRONG}{day} {minute}{STRONG:#}  {FAINT}{id}{FAINT:#}")?;
        }
        let most = if self.is_full { usize::MAX } else { MAX_LISTED };
        task.request.iter().try_for_each(|request| self.field("Asked", &request.text))?;
        let label = if task.files.is_empty() && task.commits.is_empty() { "Answer" } else { "Done" };
        task.outcome.iter().try_for_each(|outcome| self.field(label, &outcome.text))?;
        // A list has room for only the files' names.
        let is_full = self.is_full;
        let paths =
            task.files.iter().filter_map(|file| if is_full { Some(&*file.path) } else { file.path.rsplit('/').next() });
        let more = (task.files.len() > most).then(|| format!("and {} more", task.files.len() - most));
        self.field("Files", &paths.take(most).chain(more.as_deref()).collect::<Vec<_>>().join(", "))?;
        for Commit { hash, subject, .. } in &task.commits {
            self.field("Commit", &format!("{} {subject}", hash.as_deref().unwrap_or_default()))?;
        }
        for fix in if self.is_full { &task.fixes[..] } else { &[] } {
            self.field("Error", &fix.error.text)?;
            self.field("Fix", &fix.remedy.text)?;
        }
        Ok(())
    }

    /// Writes a text in a column, beside its label, unless it is empty. A list has room for only two lines of it.
    fn field(&mut self, label: &str, text: &str) -> io::Result<()> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < WIDTH) {
                Some(line) => line.extend([word, " "]),
                None => lines.push(format!("{word} ")),
            }
        }
        let most = if self.is_full { lines.len() } else { 2 };
        for (at, line) in lines.iter().take(most).enumerate() {
            let (label, cut) =
                (if at == 0 { label } else { "" }, if at + 1 == most && most < lines.len() { "…" } else { "" });
            let style = if label == "Asked" { STRONG } else { FAINT };
            writeln!(self.out, "  {style}{label:<6}{style:#}  {}{cut}", Inert(line.trim_end()))?;
        }
        Ok(())
    }

    fn when(&self, time: Time) -> [String; 2] {
        let [day, minute, _] = output::parts_of(self.user.local_time(time));
        [day, minute]
    }
}

/// The tasks that a list has room for, in order: the first, and those that changed most.
fn foremost(tasks: &[Task]) -> Vec<&Task> {
    let edits = |task: &Task| task.files.iter().map(|file| file.edits).sum::<usize>();
    let mut ranked: Vec<_> = tasks.iter().enumerate().collect();
    ranked.sort_by_key(|&(at, task)| std::cmp::Reverse((at == 0, task.commits.len(), edits(task))));
    ranked.truncate(MAX_LISTED);
    ranked.sort_by_key(|&(at, _)| at);
    ranked.into_iter().map(|(_, task)| task).collect()
}
