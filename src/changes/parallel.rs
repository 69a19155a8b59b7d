//! Spreads the system calls of a scan over the cores.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_THREADS: usize = 8;

/// What `work` gives for the items, in no order. `threads` is how many the job is worth.
pub fn filter_map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> Option<R> + Sync) -> Vec<R> {
    let threads = match threads.min(MAX_THREADS) {
        0 | 1 => 1,
        wanted => wanted.min(std::thread::available_parallelism().map_or(1, NonZeroUsize::get)),
    };
    let next = AtomicUsize::new(0);
    let run = || -> Vec<R> {
        std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).filter_map(&work).collect()
    };
    std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, run).ok();
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        let mut results = run();
        results.extend(helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_default()));
        results
    })
}
