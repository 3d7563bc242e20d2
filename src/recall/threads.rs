//! The threads on which searches pass over all of a user's episodes.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The passes are bound by the speed of memory, which a few cores use up.
const MAX_THREADS: usize = 8;

/// Runs `work`, and its parallel iterators, apart from rayon's global pool. There a search would wait for whole batches
/// of embedding. `work` must take no lock.
pub(super) fn install<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "annals-search".into()).build().ok()
    });
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
