//! The service: `/work` is done one request at a time, so a replica carries 1 / cost requests a second.

use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The upper bounds of the latency histogram, in seconds, as OpenTelemetry recommends them.
const BOUNDS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, f64::INFINITY];
/// A request that has queued for this long is refused, so that an overload ends when its cause does.
const PATIENCE: Duration = Duration::from_secs(1);

/// What one request takes.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Spent computing.
    pub cpu: Duration,
    /// Spent waiting, as for a database.
    pub wait: Duration,
}

#[derive(Default)]
struct Histogram {
    at_most: [u64; BOUNDS.len()],
    seconds: f64,
}

#[derive(Default)]
struct Service {
    /// When the work that has been accepted will be done.
    busy_until: Mutex<Option<Instant>>,
    served: Mutex<Histogram>,
    refused: Mutex<Histogram>,
}

/// Serves `/work`, `/metrics` and, on any other path, a health probe.
pub fn run(port: u16, cost: Cost) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?;
    let service = &Service::default();
    std::thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            scope.spawn(move || service.answer(&stream, cost));
        }
    });
    Ok(())
}

/// `/work?cost=1.7` takes 1.7 times as long as `/work`.
fn cost_factor(path: &str) -> Option<f64> {
    path.strip_prefix("/work?cost=")?.parse().ok().filter(|factor| (0.0..100.0).contains(factor))
}

impl Service {
    fn answer(&self, mut stream: &TcpStream, cost: Cost) -> io::Result<()> {
        stream.set_read_timeout(Some(Duration::from_secs(5)))?;
        let head: Vec<_> =
            BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let (status, body) = match head.first().and_then(|line| line.split(' ').nth(1)) {
            Some("/work") => (self.work(cost), String::new()),
            Some(path) if let Some(factor) = cost_factor(path) => {
                (self.work(Cost { cpu: cost.cpu.mul_f64(factor), wait: cost.wait.mul_f64(factor) }), String::new())
            }
            Some("/metrics") => ("200 OK", self.metrics()),
            _ => ("200 OK", String::new()),
        };
        let headers = format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", body.len());
        stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
    }

    fn work(&self, cost: Cost) -> &'static str {
        let arrived = Instant::now();
        let (status, histogram) = match self.book(arrived, cost) {
            Some(turn) => {
                std::thread::sleep((turn + cost.wait).saturating_duration_since(Instant::now()));
                let computing = Instant::now();
                while computing.elapsed() < cost.cpu {
                    std::hint::spin_loop();
                }
                ("200 OK", &self.served)
            }
            None => ("503 Service Unavailable", &self.refused),
        };
        let seconds = arrived.elapsed().as_secs_f64();
        let mut histogram = histogram.lock().unwrap();
        histogram.seconds += seconds;
        for (count, bound) in histogram.at_most.iter_mut().zip(BOUNDS) {
            *count += u64::from(seconds <= bound);
        }
        status
    }

    /// Books the next turn. Booking by the clock keeps the capacity the same on a busy machine.
    fn book(&self, now: Instant, cost: Cost) -> Option<Instant> {
        let mut busy_until = self.busy_until.lock().unwrap();
        let turn = Some(busy_until.unwrap_or(now).max(now)).filter(|turn| *turn - now < PATIENCE)?;
        *busy_until = Some(turn + cost.cpu + cost.wait);
        Some(turn)
    }

    fn metrics(&self) -> String {
        let name = "http_server_request_duration_seconds";
        let mut text = format!("# TYPE {name} histogram\n");
        for (code, histogram) in [(200, &self.served), (503, &self.refused)] {
            let Histogram { at_most, seconds } = *histogram.lock().unwrap();
            let status = format!("http_response_status_code=\"{code}\"");
            for (count, bound) in at_most.iter().zip(BOUNDS) {
                let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
                let _ = writeln!(text, "{name}_bucket{{{status},le=\"{bound}\"}} {count}");
            }
            let _ = writeln!(text, "{name}_sum{{{status}}} {seconds}");
            let _ = writeln!(text, "{name}_count{{{status}}} {}", at_most[BOUNDS.len() - 1]);
        }
        text
    }
}
