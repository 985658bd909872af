//! A few threads that take workloads in their order.

use std::sync::atomic::{AtomicUsize, Ordering};

/// How many workloads are in hand at once: enough to keep both ends busy, few enough to spare a shared server.
const WORKERS: usize = 4;

/// Runs `work` on each workload, a few at a time, and stops at the first failure. Results keep their order.
pub fn for_each<W: Sync, T: Send, E: Send>(
    workloads: &[W],
    work: impl Fn(&W) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(workload) = workloads.get(index) else { return done };
            let result = work(workload);
            if result.is_err() {
                next.store(workloads.len(), Ordering::Relaxed);
            }
            done.push((index, result));
        }
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers = [(); WORKERS].map(|()| scope.spawn(worker));
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_the_earliest_failure_is_given() {
        let numbers: Vec<u32> = (0..100).collect();
        let under = |limit| for_each(&numbers, |&number| if number < limit { Ok(number) } else { Err(number) });
        assert_eq!(under(100), Ok(numbers.clone()));
        assert_eq!(under(7), Err(7));
    }
}
