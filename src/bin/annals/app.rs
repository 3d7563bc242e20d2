//! What every command shares: the global flags, and the store that they name.

use std::io::{self, Write};
use std::path::PathBuf;

use annals::{ErrorKind, Memory, Options, UserId, UserMemory, backend};
use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use serde::Serialize;

use crate::output::InertJson;
use crate::progress;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The store's folder [default: `annals` in the platform's data folder]
    #[arg(long, global = true, env = "ANNALS_STORE", value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// Whose memories [default: default]
    #[arg(long, global = true, env = "ANNALS_USER")]
    pub user: Option<UserId>,
    /// Print JSON, and nothing else, on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// Where the log is [default: where the store has it]
    #[arg(long, global = true, ignore_case = true, value_parser = PossibleValuesParser::new(backend::LOGS))]
    pub backend: Option<String>,
    /// Where the vector index is [default: where the store has it]
    #[arg(long, global = true, ignore_case = true, value_parser = PossibleValuesParser::new(backend::VECTOR_INDEXES))]
    pub vectors: Option<String>,
    /// Override a setting of annals.toml
    #[arg(long = "setting", global = true, value_name = "NAME=VALUE", value_parser = key_value)]
    settings: Vec<(String, String)>,
}

pub struct App {
    pub globals: Globals,
}

impl App {
    pub fn new(globals: Globals) -> Self {
        Self { globals }
    }

    pub fn folder(&self) -> Result<PathBuf> {
        Self::folder_or_default(self.globals.store.clone())
    }

    pub fn folder_or_default(named: Option<PathBuf>) -> Result<PathBuf> {
        let default = || Some(dirs::data_local_dir()?.join("annals"));
        named.or_else(default).context("this account has no data folder; name a store with --store")
    }

    /// The flags over the environment, with progress bars, and models in the cache that Python's clients use too.
    pub fn options(&self) -> Options {
        let mut options = Options::default().environment().on_progress(progress::listener());
        let cache = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        if let Some(cache) = cache.or_else(|| Some(dirs::home_dir()?.join(".cache"))) {
            options = options.model_cache(cache.join("huggingface").join("hub"));
        }
        let Globals { backend, vectors, settings, .. } = &self.globals;
        let flags = [("backend", backend), ("vectors", vectors)]
            .into_iter()
            .filter_map(|(name, it)| Some((name, it.as_ref()?)));
        let settings = settings.iter().map(|(name, value)| (name.as_str(), value)).chain(flags);
        settings.fold(options, |options, (name, value)| options.set(name, value))
    }

    /// Opens the store, and does nothing more.
    pub async fn open(&self) -> Result<Memory> {
        Ok(self.options().open(self.folder()?).await?)
    }

    /// Opens the store, and first finishes any `forget` that was killed.
    pub async fn memory(&self) -> Result<Memory> {
        let memory = self.open().await?;
        match memory.finish_forgetting().await {
            // The command will meet the same damage, and say more of it.
            Err(error) if error.kind() == ErrorKind::Damaged => {}
            Err(error) => tracing::warn!("could not check that all forgetting is finished: {error}"),
            Ok(()) => {}
        }
        Ok(memory)
    }

    pub fn user_id(&self) -> UserId {
        self.globals.user.clone().unwrap_or_default()
    }

    pub async fn user(&self) -> Result<UserMemory> {
        Ok(self.memory().await?.user(self.user_id())?)
    }

    /// Prints a command's result: as one line of JSON if that was asked for, and otherwise as `for_people` writes it.
    pub fn print(
        &self,
        result: &impl Serialize,
        for_people: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if self.globals.json {
            writeln!(io::stdout(), "{}", InertJson(&serde_json::to_string(result)?))?;
        } else {
            for_people(&mut anstream::stdout().lock())?;
        }
        Ok(())
    }
}

/// Parses a flag's `KEY=VALUE`.
pub fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
