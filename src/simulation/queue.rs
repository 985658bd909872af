//! The response time of an M/M/c queue.

/// The intervals of the table over utilization.
const INTERVALS: usize = 1024;

/// At full utilization the queue has no steady state, so the backlog takes over from here.
const BUSIEST: f64 = 1.0 - 1e-6;

/// Workers that share one queue, with Poisson arrivals and exponential service times.
#[derive(Debug, Clone)]
pub(super) struct Queue {
    workers: f64,
    /// Erlang's C formula, which costs a pass over the workers, at evenly spaced utilizations.
    waiting: Vec<f64>,
}

impl Queue {
    pub fn new(workers: u32) -> Self {
        let waiting = (0..=INTERVALS).map(|index| erlang_c(workers, index as f64 / INTERVALS as f64)).collect();
        Self { workers: f64::from(workers), waiting }
    }

    /// The share of requests that take longer than `time`, which is counted in mean service times.
    #[inline]
    pub fn slower_than(&self, time: f64, utilization: f64) -> f64 {
        if time <= 0.0 {
            return 1.0;
        }
        let utilization = utilization.min(BUSIEST);
        let place = utilization * INTERVALS as f64;
        let index = place as u32;
        let (below, above) = (self.waiting[index as usize], self.waiting[index as usize + 1]);
        let waits = below + (above - below) * (place - f64::from(index));
        // A wait is exponential at the rate of the spare capacity, and the service time adds to it.
        let spare = self.workers * (1.0 - utilization);
        let service_tail = (-time).exp();
        let added_by_waiting = if (spare - 1.0).abs() < 1e-6 {
            time * service_tail
        } else {
            (service_tail - (-spare * time).max(-700.0).exp()) / (spare - 1.0)
        };
        (service_tail + waits * added_by_waiting).min(1.0)
    }
}

/// The chance that a request finds every worker busy.
fn erlang_c(workers: u32, utilization: f64) -> f64 {
    let load = utilization * f64::from(workers);
    let blocked = (1..=workers).fold(1.0, |blocked, worker| load * blocked / (f64::from(worker) + load * blocked));
    blocked / (1.0 - utilization * (1.0 - blocked))
}

/// The point of `range` at which `is_past` turns true, to a millionth of the range.
pub(super) fn bisect(range: std::ops::Range<f64>, is_past: impl Fn(f64) -> bool) -> f64 {
    let (_, past) = (0..20).fold((range.start, range.end), |(low, high), _| {
        let middle = f64::midpoint(low, high);
        if is_past(middle) { (low, middle) } else { (middle, high) }
    });
    past
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_worker_has_the_textbook_exponential_response_time() {
        for utilization in [0.0, 0.3, 0.8, 0.97] {
            let expected = f64::exp(-(1.0 - utilization) * 12.0);
            assert!((Queue::new(1).slower_than(12.0, utilization) / expected - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn the_mean_response_time_is_that_of_the_textbook() {
        let factorial = |n: u32| (1..=n).map(f64::from).product::<f64>();
        for (workers, utilization) in [(2, 0.5), (3, 0.9), (8, 0.7), (32, 0.95)] {
            // The mean queue follows from the chance of an empty system, and the wait from Little's law.
            let load = f64::from(workers) * utilization;
            let term = |n: u32| load.powf(f64::from(n)) / factorial(n);
            let empty = 1.0 / ((0..workers).map(term).sum::<f64>() + term(workers) / (1.0 - utilization));
            let waiting = empty * term(workers) * utilization / (1.0 - utilization).powi(2);
            // The mean of a time is the area under its tail.
            let queue = Queue::new(workers);
            let area: f64 =
                (0..10_000).map(|i| 0.01 * queue.slower_than(0.01 * (f64::from(i) + 0.5), utilization)).sum();
            assert!((area / (1.0 + waiting / load) - 1.0).abs() < 1e-3, "{workers}: {area}");
        }
    }

    #[test]
    fn erlang_c_matches_its_closed_form_for_two_workers() {
        assert!((erlang_c(2, 0.75) - 2.0 * 0.75 * 0.75 / 1.75).abs() < 1e-12);
    }
}
