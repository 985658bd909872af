//! An open-loop load generator: requests leave on schedule, however slowly they are answered.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Shared {
    requests_per_second: f64,
    targets: Vec<SocketAddr>,
    answers: Vec<Option<Duration>>,
    stopped: bool,
}

/// Evenly spaced requests for `/work`, to each target in turn, until it is dropped or its time is up.
pub struct Load(Arc<Mutex<Shared>>);

impl Load {
    /// Starts a generator that sends nothing until it is aimed, and nothing after `at_most`.
    pub fn start(at_most: Duration) -> Self {
        let shared = Arc::<Mutex<Shared>>::default();
        let load = Self(Arc::clone(&shared));
        std::thread::spawn(move || generate(&shared, Instant::now() + at_most));
        load
    }

    /// Changes the rate and the targets.
    pub fn aim(&self, requests_per_second: f64, targets: Vec<SocketAddr>) {
        let mut shared = self.0.lock().unwrap();
        (shared.requests_per_second, shared.targets) = (requests_per_second, targets);
    }

    /// The latency of each request that has ended since the last call; `None` for one that failed.
    pub fn take_answers(&self) -> Vec<Option<Duration>> {
        std::mem::take(&mut self.0.lock().unwrap().answers)
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.0.lock().unwrap().stopped = true;
    }
}

fn generate(shared: &Arc<Mutex<Shared>>, end: Instant) {
    let mut due = Instant::now();
    for turn in 0.. {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        let plan = shared.lock().unwrap();
        if plan.stopped || due >= end {
            return;
        }
        if plan.targets.is_empty() || plan.requests_per_second <= 0.0 {
            due += Duration::from_millis(20);
            continue;
        }
        due += Duration::from_secs_f64(1.0 / plan.requests_per_second);
        let (target, shared) = (plan.targets[turn % plan.targets.len()], Arc::clone(shared));
        std::thread::spawn(move || {
            let sent = Instant::now();
            let latency = request(target, "/work").unwrap_or(false).then(|| sent.elapsed());
            shared.lock().unwrap().answers.push(latency);
        });
    }
}

/// Whether `target` answers a request for `path` with success.
pub fn request(target: SocketAddr, path: &str) -> io::Result<bool> {
    let mut stream = TcpStream::connect_timeout(&target, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: lab\r\nConnection: close\r\n\r\n").as_bytes())?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer)?;
    Ok(answer.starts_with(b"HTTP/1.1 200"))
}
