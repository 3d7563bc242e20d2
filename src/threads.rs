//! The pools in which parallel iterators run. Rayon's global one is never used, since it does not survive a `fork`.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::per_process::PerProcess;

/// A search's passes are bound by the speed of memory, which a few cores use up.
const MAX_SEARCH_THREADS: usize = 8;
/// The hits that are reranked, or the latest few turns.
const LITTLE_BYTES: usize = 16 << 10;

/// Runs a pass over a user's episodes, which must take no lock. It waits for no batch of embedding.
pub(crate) fn for_search<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: PerProcess<Option<ThreadPool>> = PerProcess::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_SEARCH_THREADS);
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "annals-search".into()).build().ok()
    });
    install(&POOL, work)
}

/// Runs the embedder or the reranker on so many bytes of text. A pool finishes what it has begun before it takes more, so
/// the little that a search waits for has one apart from the batches of a backlog.
pub(crate) fn for_models<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    fn pool() -> Option<ThreadPool> {
        ThreadPoolBuilder::new().thread_name(|_| "annals-models".into()).build().ok()
    }
    static FOR_LITTLE: PerProcess<Option<ThreadPool>> = PerProcess::new(pool);
    static FOR_BATCHES: PerProcess<Option<ThreadPool>> = PerProcess::new(pool);
    install(if bytes <= LITTLE_BYTES { &FOR_LITTLE } else { &FOR_BATCHES }, work)
}

fn install<T: Send>(pool: &PerProcess<Option<ThreadPool>>, work: impl FnOnce() -> T + Send) -> T {
    match pool.get() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_little_text_does_not_wait_for_a_batch() {
        let everyone = Barrier::new(for_models(usize::MAX, rayon::current_num_threads) + 1);
        std::thread::scope(|scope| {
            scope.spawn(|| for_models(usize::MAX, || rayon::broadcast(|_| [everyone.wait(), everyone.wait()])));
            everyone.wait();
            assert_eq!(for_models(100, || "done"), "done");
            everyone.wait();
        });
    }
}
