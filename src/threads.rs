//! The pools in which parallel iterators run. Rayon's global one is never used, since it does not survive a `fork`.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::per_process::PerProcess;

/// A search's passes are bound by the speed of memory, which a few cores use up.
const MAX_SEARCH_THREADS: usize = 8;

/// Runs a pass over a user's episodes, which must take no lock. It waits for no batch of embedding.
pub(crate) fn for_search<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: PerProcess<Option<ThreadPool>> = PerProcess::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_SEARCH_THREADS);
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "annals-search".into()).build().ok()
    });
    install(&POOL, work)
}

/// Runs the embedder or the reranker on a batch.
pub(crate) fn for_models<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: PerProcess<Option<ThreadPool>> =
        PerProcess::new(|| ThreadPoolBuilder::new().thread_name(|_| "annals-models".into()).build().ok());
    install(&POOL, work)
}

fn install<T: Send>(pool: &PerProcess<Option<ThreadPool>>, work: impl FnOnce() -> T + Send) -> T {
    match pool.get() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
