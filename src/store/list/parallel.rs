//! Works through numbered items on a few threads, and gives the results in their order.

use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::mpsc::sync_channel;
use std::thread;

use tokio_util::sync::CancellationToken;

const MAX_THREADS: usize = 4;
/// Results are handed over in runs of this many, since each handing over wakes a thread.
const RUN: usize = 16;

/// Once `take` breaks, the work that is under way is cancelled through the token that it was given.
pub fn map_in_order<T: Send>(
    items: Range<usize>,
    cancel: &CancellationToken,
    work: impl Fn(usize, &CancellationToken) -> T + Sync,
    take: impl FnMut(T) -> ControlFlow<()>,
) -> io::Result<()> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let (stop, work) = (cancel.child_token(), &work);
    thread::scope(|scope| {
        let _stops_at_the_end = stop.drop_guard_ref();
        let mut receivers = Vec::new();
        for first in items.clone().step_by(RUN).take(threads) {
            let ((sender, receiver), stop) = (sync_channel::<Vec<T>>(4), stop.child_token());
            let runs = (first..items.end).step_by(threads * RUN).map(|start| start..items.end.min(start + RUN));
            let results = runs.map(move |run| run.map(|item| work(item, &stop)).collect());
            thread::Builder::new()
                .spawn_scoped(scope, move || results.into_iter().try_for_each(|run| sender.send(run)).is_ok())?;
            receivers.push(receiver);
        }
        _ = receivers.iter().cycle().map_while(|receiver| receiver.recv().ok()).flatten().try_for_each(take);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_until_they_are_no_longer_wanted() {
        for (items, wanted) in [(0..0, 1), (3..4, 9), (5..5 + 2 * RUN, 999), (7..1000, 999), (0..1000, 40)] {
            let mut taken = Vec::new();
            let take = |item| {
                taken.push(item);
                if taken.len() < wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            map_in_order(items.clone(), &CancellationToken::new(), |item, _| item, take).unwrap();
            assert_eq!(taken, Vec::from_iter(items.take(wanted)));
        }
    }
}
