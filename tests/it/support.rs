//! A scratch store, driven through the real binary or the library.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use annals::{Memory, Options};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A temporary folder with a store in it. Models are shared with every other test, through the standard cache.
pub struct Scratch {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Scratch {
    pub fn new() -> Self {
        Self::with_variables(Vec::new())
    }

    /// One whose commands have these in their environment.
    pub fn with_variables(variables: Vec<(&'static str, String)>) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables }
    }

    /// A path beside the store.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn store(&self) -> PathBuf {
        self.path("store")
    }

    /// Writes a file beside the store, and gives its path.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path.into_os_string().into_string().unwrap()
    }

    /// The binary on this store, deaf to the developer's own `ANNALS_*` settings and time zone.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_annals"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("ANNALS_")) {
            command.env_remove(name);
        }
        command.env("TZ", "UTC");
        for name in ["CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"] {
            command.env_remove(name);
        }
        command.envs(self.variables.clone());
        command.env("ANNALS_STORE", self.store()).args(args).stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        feed(&mut self.command(args), input)
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn text(&self, args: &[&str]) -> String {
        succeeded(self.run(args))
    }

    /// The `--json` output of a command that must succeed.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[&["--json"], args].concat())).unwrap()
    }

    /// The stderr of a command that must exit with `code`.
    #[track_caller]
    pub fn failure(&self, code: i32, args: &[&str]) -> String {
        let output = self.run(args);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{args:?} said: {stderr}");
        stderr
    }

    pub async fn memory(&self) -> Memory {
        options().open(self.store()).await.unwrap()
    }
}

/// The default options, with the binary's model cache.
pub fn options() -> Options {
    Options::default().model_cache(model_cache())
}

pub fn model_cache() -> PathBuf {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map_or_else(|| dirs::home_dir().unwrap().join(".cache"), PathBuf::from);
    cache.join("huggingface/hub")
}

/// Runs a command with `input` on its stdin.
pub fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    std::thread::scope(|scope| {
        // The program may refuse its input before it has read it all.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// One text field of each object in a JSON array.
pub fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

/// Every file under a folder, sorted.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_path(Path::cmp).build();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

/// Options under which no model can be had, for tests that need none and must be quick.
pub fn without_models() -> Options {
    Options::default().set("offline", true).set("embedding_model", "no/model")
}

pub fn copy_folder(from: &Path, to: &Path) {
    for file in files_under(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

/// Runs the calling test again, in a process of its own.
pub fn this_test() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    command
}

/// A runtime for a test that cannot be async itself.
pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// What stands for a user in the names of files.
pub fn owner(user: &str) -> String {
    format!("{:016x}", u64::from_le_bytes(blake3::hash(user.as_bytes()).as_bytes().as_chunks().0[0]))
}

/// Writes enough, for a user called `filler`, that the log moves what it has to its archive.
pub fn archive(scratch: &Scratch) {
    let lines = (0..13)
        .map(|key| format!("{}\n", json!({"key": key.to_string(), "role": "tool", "text": "=".repeat(1 << 20)})));
    scratch.text(&[
        "import",
        "--no-wait",
        "--user",
        "filler",
        &scratch.file("filler.jsonl", lines.collect::<String>()),
    ]);
    assert!(scratch.store().join("log.archive").exists());
}

/// Holds the log as a suspended writer does, for as long as `meanwhile` runs.
pub fn with_the_log_held(annals: &Scratch, meanwhile: impl FnOnce()) {
    let mut builder = redb::Database::builder();
    builder.set_concurrency_mode(redb::ConcurrencyMode::MultiWriter);
    let database = builder.open(annals.store().join("log.redb")).unwrap();
    let transaction = database.begin_write().unwrap();
    meanwhile();
    transaction.abort().unwrap();
}
