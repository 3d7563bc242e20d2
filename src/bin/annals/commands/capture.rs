//! `annals capture`.

use anyhow::{Result, bail};

use crate::app::App;

#[derive(clap::Args)]
pub struct Capture {}

impl Capture {
    pub async fn run(self, _: &App) -> Result<()> {
        bail!("this command is not built yet")
    }
}
