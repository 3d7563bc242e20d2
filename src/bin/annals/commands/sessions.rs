//! `annals sessions`.

use anyhow::{Result, bail};

use crate::app::App;

#[derive(clap::Args)]
pub struct Sessions {}

impl Sessions {
    pub async fn run(self, _: &App) -> Result<()> {
        bail!("this command is not built yet")
    }
}
