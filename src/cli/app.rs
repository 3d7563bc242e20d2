//! What every command shares: the global flags, and the store that they name.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use annals::{ErrorKind, Memory, Options, UserId, UserMemory, backend};
use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use serde::Serialize;

use crate::cli::output::InertJson;
use crate::cli::progress;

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
        named.or_else(default_store).context("this account has no data folder; name a store with --store")
    }

    /// The flags over the [`shared_options`], with progress bars and Hugging Face's token.
    pub fn options(&self) -> Options {
        let mut options = shared_options().on_progress(progress::listener());
        if let Some(token) = path_in("HF_TOKEN_PATH").or_else(|| Some(hub_home()?.join("token"))).and_then(saved_token)
        {
            options = options.hub_token(token);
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

/// The store of an account that names none.
pub fn default_store() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("annals"))
}

/// What every front end starts from: the environment, the system's time zone, and Hugging Face's model cache.
pub fn shared_options() -> Options {
    let options = Options::default().environment().system_time_zone();
    hub_home().into_iter().fold(options, |options, home| options.model_cache(home.join("hub")))
}

/// Where Hugging Face's clients keep their files.
fn hub_home() -> Option<PathBuf> {
    let cache = || path_in("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    path_in("HF_HOME").or_else(|| Some(cache()?.join("huggingface")))
}

/// The token that `hf auth login` left in `file`. Public models need none, so a file that cannot be used is no error.
fn saved_token(file: PathBuf) -> Option<String> {
    let token = fs::read_to_string(file).ok()?.trim().to_owned();
    (!token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())).then_some(token)
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Parses a flag's `KEY=VALUE`.
pub fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
