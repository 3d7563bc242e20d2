//! An open store, whose calls block without the GIL, and can be interrupted.

use std::fs::File;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;
use std::{mem, process};

use annals::cli::operations;
use annals::{ImportOptions, Memory, SnapshotOptions, Workers};
use parking_lot::Mutex;
use pyo3::prelude::*;
use serde::Serialize;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::failure::Failure;
use crate::warnings;

/// How often a waiting thread looks for signals.
const TICK: Duration = Duration::from_millis(50);

type Result<T> = std::result::Result<T, Failure>;
type Json = Vec<u8>;

/// An open store. In a child of `fork` it is of no use, and must be opened again.
#[pyclass(frozen, module = "annals._native")]
pub struct Engine {
    process: u32,
    /// None only while it is dropped.
    open: Option<Open>,
}

struct Open {
    waiter: Waiter,
    memory: Memory,
    workers: Mutex<Option<Workers>>,
}

struct Waiter {
    runtime: Runtime,
    /// Called on the waiting thread at each tick. What it raises ends the wait.
    on_tick: Py<PyAny>,
}

impl Waiter {
    /// Work that is interrupted is dropped, which undoes no write that has begun.
    fn wait<T: Send>(&self, py: Python, work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
        py.detach(|| {
            let mut work = pin!(work());
            loop {
                if let Ok(outcome) = self.runtime.block_on(async { timeout(TICK, &mut work).await }) {
                    return outcome;
                }
                // Outside the runtime, since a signal's handler may itself call the engine.
                Python::attach(|py| py.check_signals().and_then(|()| self.on_tick.call0(py).map(drop)))
                    .map_err(Failure::Python)?;
            }
        })
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python, folder: Option<PathBuf>, settings: Vec<(String, String)>, on_tick: Py<PyAny>) -> Result<Self> {
        warnings::collect();
        let no_folder = || Failure::invalid("this account has no data folder; name a store");
        let folder = folder.or_else(annals::cli::default_store).ok_or_else(no_folder)?;
        let options = annals::cli::shared_options().on_progress(warnings::of_downloads());
        let options = settings.into_iter().fold(options, |options, (name, value)| options.set(name, value));
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("annals").enable_all().build();
        let waiter = Waiter { runtime: runtime.map_err(Failure::storage)?, on_tick };
        match waiter.wait(py, async || Ok(options.open(folder).await?)) {
            Ok(memory) => {
                Ok(Self { process: process::id(), open: Some(Open { waiter, memory, workers: Mutex::default() }) })
            }
            Err(failure) => {
                waiter.runtime.shutdown_background();
                Err(failure)
            }
        }
    }

    #[getter]
    fn folder(&self) -> PathBuf {
        self.open().memory.folder().to_owned()
    }

    /// Does one of the operations that the HTTP API has too.
    fn call(&self, py: Python, operation: &str, user: &str, request: &[u8]) -> Result<Json> {
        let operation = operations::named(operation)
            .ok_or_else(|| Failure::invalid(format!("there is no operation {operation}")))?;
        self.wait(py, async |memory| Ok(operation.begin(memory.user(user)?.into(), request)?.await?))
    }

    fn export(&self, py: Python, user: &str, file: PathBuf, embeddings: bool, all: bool) -> Result<usize> {
        self.wait(py, async |memory| {
            let (user, file) = (memory.user(user)?, File::create(&file).map_err(Failure::storage)?);
            Ok(match (all, embeddings) {
                (true, _) => user.export_all(file).await,
                (_, true) => user.export_with_embeddings(file).await,
                _ => user.export(file).await,
            }?)
        })
    }

    #[expect(clippy::too_many_arguments, reason = "they are the Python method's")]
    fn import_(
        &self,
        py: Python,
        sources: Vec<PathBuf>,
        user: &str,
        wing: Option<String>,
        room: Option<String>,
        format: Option<&str>,
        force: bool,
        dry_run: bool,
        list_skipped: bool,
    ) -> Result<Json> {
        let options =
            ImportOptions::default().user(user.parse()?).force(force).dry_run(dry_run).list_skipped(list_skipped);
        let options = room.into_iter().fold(wing.into_iter().fold(options, ImportOptions::wing), ImportOptions::room);
        let options = format.map(str::parse).transpose()?.into_iter().fold(options, ImportOptions::format);
        self.wait(py, async |memory| json(memory.import(sources, options).await?))
    }

    fn snapshot(
        &self,
        py: Python,
        target: PathBuf,
        user: Option<&str>,
        base: Option<PathBuf>,
        pseudonymise: bool,
    ) -> Result<()> {
        let options =
            base.into_iter().fold(SnapshotOptions::default().pseudonymise(pseudonymise), SnapshotOptions::base);
        let options = user.map(str::parse).transpose()?.into_iter().fold(options, SnapshotOptions::user);
        self.wait(py, async |memory| Ok(memory.snapshot(target, options).await.map(drop)?))
    }

    fn restore(&self, py: Python, snapshots: Vec<PathBuf>) -> Result<Json> {
        self.wait(py, async |memory| json(memory.restore(snapshots).await?))
    }

    fn reembed(&self, py: Python, model: String) -> Result<usize> {
        self.wait(py, async |memory| Ok(memory.reembed(model).await?))
    }

    /// Calls one of the store's methods that take nothing.
    fn run(&self, py: Python, method: &str) -> Result<Json> {
        self.wait(py, async |memory| match method {
            "consolidate" => json(memory.consolidate().await?),
            "reconsolidate" => json(memory.reconsolidate().await?),
            "finish_forgetting" => json(memory.finish_forgetting().await?),
            "forget_expired" => json(memory.forget_expired().await?),
            "index" => json(memory.index().await?),
            "rebuild" => json(memory.rebuild().await?),
            "status" => json(memory.status().await?),
            "verify" => json(memory.verify().await?),
            _ => Err(Failure::invalid(format!("a store has no method {method}"))),
        })
    }

    /// Does nothing if they are running.
    fn start_workers(&self) {
        let Open { waiter, memory, workers } = self.open();
        let _inside = waiter.runtime.enter();
        workers.lock().get_or_insert_with(|| memory.start_workers());
    }

    fn stop_workers(&self, py: Python, drain: bool) -> Result<()> {
        let Some(workers) = self.open().workers.lock().take() else { return Ok(()) };
        self.wait(py, async |_| Ok(if drain { workers.drain().await } else { workers.stop().await }?))
    }
}

impl Engine {
    fn open(&self) -> &Open {
        self.open.as_ref().expect("it is taken only by `drop`")
    }

    fn wait<T: Send>(&self, py: Python, work: impl AsyncFnOnce(&Memory) -> Result<T> + Send) -> Result<T> {
        let Open { waiter, memory, .. } = self.open();
        waiter.wait(py, async || work(memory).await)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        match self.open.take() {
            // A store survives being left at any moment, so nothing is waited for.
            Some(open) if self.process == process::id() => open.waiter.runtime.shutdown_background(),
            // Closing it would release the parent's locks, and wait for threads that a child lacks.
            inherited => mem::forget(inherited),
        }
    }
}

fn json(reply: impl Serialize) -> Result<Json> {
    serde_json::to_vec(&reply).map_err(Failure::invalid)
}
