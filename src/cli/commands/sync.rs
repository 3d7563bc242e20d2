use std::io::{self, Write};
use std::path::PathBuf;

use annals::{Forgotten, Memory, SyncKey, SyncOptions, SyncTarget, Synced};
use anyhow::{Result, ensure};
use serde_json::json;
use tracing::warn;

use crate::cli::app::App;
use crate::cli::diagnostics::{note, with_hint};
use crate::cli::output::{Inert, count};

/// Exchange memories with other machines, through a folder or S3 that holds only ciphertext
///
/// The key is in ANNALS_SYNC_KEY. The first sync joins the target, and the store remembers how: whole, with one --user,
/// or with one --wing that a team shares.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  export ANNALS_SYNC_KEY=$(annals sync --new-key)\n  annals sync ~/Dropbox/annals\n  annals sync s3://team/billing --wing billing --as ana\n  annals sync"
)]
pub struct Sync {
    /// A folder, or s3://BUCKET/PATH [default: every target that the store has joined]
    target: Option<PathBuf>,
    /// Print a new key, and do nothing else
    #[arg(long, conflicts_with_all = ["target", "recheck"])]
    new_key: bool,
    /// Share only this wing
    #[arg(long, requires = "target")]
    wing: Option<String>,
    /// Your name among the wing's members, the same on each of your machines [default: --user]
    #[arg(long = "as", value_name = "NAME", requires = "target")]
    member: Option<String>,
    /// Have what this store's retention erases be erased on the target's other machines too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", requires = "target")]
    share_retention: Option<bool>,
    /// Start anew as a machine of its own, as a copied store must
    #[arg(long, requires = "target")]
    join: bool,
    /// Read every file again, to find damage
    #[arg(long)]
    recheck: bool,
    /// Stop syncing with the target; nothing is deleted
    #[arg(long, requires = "target", conflicts_with_all = ["wing", "member", "share_retention", "join", "recheck"])]
    leave: bool,
}

impl Sync {
    pub async fn run(self, app: &App) -> Result<()> {
        if self.new_key {
            let key = SyncKey::generate().reveal();
            app.print(&json!({ "key": key }), |out| writeln!(out, "{key}"))?;
            note(
                "put it in ANNALS_SYNC_KEY on each machine, and keep a copy: without it, nothing in the target can be read",
            );
            return Ok(());
        }
        let memory = app.memory().await?;
        let mut options = if self.recheck { SyncOptions::default().recheck() } else { SyncOptions::default() };
        let Some(target) = self.target else { return sync_all(app, &memory, options).await };
        if self.leave {
            memory.leave_sync_target(&target).await?;
            let left = target.display().to_string();
            return app.print(&json!({ "left": left }), |out| writeln!(out, "Left {}.", Inert(&left)));
        }
        options = if self.join { options.join() } else { options };
        options = app.globals.user.clone().into_iter().fold(options, SyncOptions::user);
        options = self.wing.into_iter().fold(options, SyncOptions::wing);
        options = self.member.into_iter().fold(options, SyncOptions::member);
        options = self.share_retention.into_iter().fold(options, SyncOptions::share_retention);
        let synced = memory.sync(target, options).await?;
        tell_of_files(&synced);
        app.print(&synced, |out| summarise(out, &synced))?;
        ensure!(
            synced.problems.is_empty(),
            "{} could not be taken in (see above); all else was synced, and nothing is lost",
            count(synced.problems.len(), "file")
        );
        Ok(())
    }
}

/// One target's failure does not keep the others waiting.
async fn sync_all(app: &App, memory: &Memory, options: SyncOptions) -> Result<()> {
    let (targets, mut all) = (memory.sync_targets().await?, Vec::new());
    ensure!(!targets.is_empty(), "this store has joined no target; name one, as in `annals sync ~/Dropbox/annals`");
    for SyncTarget { target, .. } in &targets {
        match memory.sync(target, options.clone()).await {
            Ok(synced) => all.push(synced),
            Err(error) => warn!("{}", Inert(&with_hint(&error.into()))),
        }
    }
    all.iter().for_each(tell_of_files);
    app.print(&json!({ "targets": all }), |out| all.iter().try_for_each(|synced| summarise(out, synced)))?;
    let failed = targets.len() - all.iter().filter(|synced| synced.problems.is_empty()).count();
    ensure!(failed == 0, "{} could not be synced in full (see above); nothing is lost", count(failed, "target"));
    Ok(())
}

fn tell_of_files(synced: &Synced) {
    synced.notes.iter().for_each(|it| note(Inert(&it.to_string())));
    synced.problems.iter().for_each(|it| warn!("{}", Inert(&it.to_string())));
}

fn summarise(out: &mut dyn Write, synced: &Synced) -> io::Result<()> {
    let Synced { target, sent, received, forgotten, .. } = synced;
    writeln!(out, "Sent {} to {}, and received {received}.", count(*sent, "item"), Inert(target))?;
    if *forgotten != Forgotten::default() {
        let (episodes, facts) = (count(forgotten.episodes, "episode"), count(forgotten.facts, "fact"));
        writeln!(out, "Forgot {episodes} and {facts}, as another machine had.")?;
    }
    if synced.files_rewritten > 0 {
        writeln!(out, "Took what was forgotten out of {} there.", count(synced.files_rewritten, "file"))?;
    }
    if synced.left_out > 0 {
        writeln!(out, "Left out {} that this store has forgotten.", count(synced.left_out, "item"))?;
    }
    match Vec::from_iter(synced.members.iter().map(String::as_str)).join(", ") {
        members if members.is_empty() => Ok(()),
        members => writeln!(out, "Members: {}.", Inert(&members)),
    }
}

/// A line of `status`.
pub fn write_target(out: &mut dyn Write, target: &SyncTarget) -> io::Result<()> {
    write!(out, "{}", Inert(&target.target))?;
    match (&target.user, target.wing.as_ref().zip(target.member.as_ref())) {
        (_, Some((wing, member))) => write!(out, " (wing {}, as {})", Inert(wing), Inert(member))?,
        (Some(user), _) => write!(out, " (user {})", Inert(user.as_str()))?,
        _ => {}
    }
    target.last_synced.map_or(Ok(()), |time| write!(out, ", last at {}", &time.to_string()[..16].replace('T', " ")))?;
    if target.has_unsent_erasure {
        write!(out, "; what was forgotten since is still there")?;
    }
    target.last_error.iter().try_for_each(|error| write!(out, "; {}", Inert(error)))?;
    writeln!(out)
}

/// After a `forget`, says where it has yet to reach.
pub async fn note_unsent_erasure(memory: &Memory) {
    for target in memory.sync_targets().await.unwrap_or_default().iter().filter(|it| it.has_unsent_erasure) {
        let what = if target.wing.is_some() { "any of this that you had shared" } else { "this" };
        note(format!(
            "the next `annals sync` carries {what} to {}, and so to its other machines",
            Inert(&target.target)
        ));
    }
}
