//! Timing by processor time, which other work on the machine hardly disturbs.

/// Long enough for the scheduler's ticks not to matter.
const ROUND_SECONDS: f64 = 0.1;

/// The best round counts, here and in `peers.py`: a neighbour on the same core slows some by half.
const ROUNDS: usize = 10;

fn thread_seconds() -> f64 {
    let stats = std::fs::read_to_string("/proc/thread-self/schedstat").expect("this benchmark needs Linux");
    stats.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
}

/// The mean microseconds that `work` takes on one of `inputs`, after a pass to warm up.
pub fn micros_each<T, R>(inputs: &[T], work: impl Fn(&T) -> R) -> f64 {
    let pass = || {
        for input in inputs {
            std::hint::black_box(work(std::hint::black_box(input)));
        }
    };
    pass();
    let round = |_| {
        let (start, mut done) = (thread_seconds(), 0);
        while thread_seconds() - start < ROUND_SECONDS {
            pass();
            done += inputs.len();
        }
        (thread_seconds() - start) * 1e6 / done as f64
    };
    (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min)
}
