use anyhow::Result;
use clap_complete::Shell;
use serde_json::json;

use crate::cli::app::App;

/// Print the script with which a shell completes commands and flags
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    annals completions bash > ~/.local/share/bash-completion/completions/annals\n  \
    annals completions fish > ~/.config/fish/completions/annals.fish\n  \
    annals completions zsh > ~/.zfunc/_annals")]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, app: &App, mut cli: clap::Command) -> Result<()> {
        // Into memory, since the generator panics if its reader goes away.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, env!("CARGO_PKG_NAME"), &mut script);
        let script = String::from_utf8(script)?;
        app.print(&json!({ "script": script }), |out| write!(out, "{script}"))
    }
}
