//! How soon the real dashboard shows a large store, how fast it answers keys, and what it costs while idle.
//!
//! `cargo bench --bench dashboard -- [--cases N] [--workloads N] [--store DIR]`. It reads `/proc`.

mod fill;
#[path = "../../tests/cli/support.rs"]
mod support;
#[path = "../../tests/cli/terminal.rs"]
mod terminal;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use cbr::store::Folder;
use clap::Parser;
use jiff::Timestamp;

use self::support::Sandbox;
use self::terminal::Terminal;

const STARTS: usize = 9;
/// Two rounds of the watch.
const IDLE: Duration = Duration::from_secs(30);
/// The default pace of `cbr watch`.
const ROUND: Duration = Duration::from_secs(15);

#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 1_000_000)]
    cases: usize,
    #[arg(long, default_value_t = 1000)]
    workloads: usize,
    /// Keep the made-up store here, and use it again if it exists
    #[arg(long)]
    store: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    sandbox: Sandbox,
    store: PathBuf,
    workloads: usize,
    /// Names the rows that follow.
    mode: &'static str,
    has_missed: bool,
}

fn milliseconds(from: Instant, to: Instant) -> f64 {
    to.duration_since(from).as_secs_f64() * 1000.0
}

/// The CPU time of all threads of a process, in the kernel's ticks of 10 ms.
fn cpu_ticks(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(Path::new("/proc").join(pid.to_string()).join("stat")).unwrap();
    stat.rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum()
}

fn rest(terminal: &mut Terminal, time: Duration) {
    let deadline = Instant::now() + time;
    while terminal.read(deadline) {}
}

/// The time from a key to the last byte of the first frame that answers it.
fn answer_time(terminal: &mut Terminal, key: &str) -> f64 {
    // The header holds an age, which changes by itself.
    let body = |screen: &str| screen.split_once('\n').map(|(_, body)| body.to_owned());
    let before = body(&terminal.until(|_| true));
    let pressed = Instant::now();
    terminal.press(key).until(|screen| body(screen) != before);
    terminal.finish_frame();
    milliseconds(pressed, terminal.drawn)
}

impl Bench {
    fn open(&self, options: &[&str]) -> Terminal {
        Terminal::start(
            self.sandbox.command(&[&["dashboard"], options].concat()).env("CBR_STORE", &self.store),
            200,
            50,
        )
    }

    fn open_fleet(&self) -> Terminal {
        let mut terminal = self.open(&[]);
        terminal.shows(&format!("{} workloads", self.workloads)).shows("Capacity");
        terminal
    }

    /// Prints the median and the worst of `values`. The worst must meet the target.
    fn report(&mut self, what: &str, mut values: Vec<f64>, unit: &str, target: Option<f64>) {
        values.sort_by(f64::total_cmp);
        let (median, worst) = (values[values.len() / 2], values[values.len() - 1]);
        let verdict = |target| format!("{target}{unit}: {}", if worst < target { "met" } else { "MISSED" });
        let (mode, count, verdict) = (self.mode, values.len(), target.map_or_default(verdict));
        println!("| {mode} | {what} | {count} | {median:.1}{unit} | {worst:.1}{unit} | {verdict} |");
        self.has_missed |= target.is_some_and(|target| worst >= target);
    }

    fn starts(&mut self) {
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..STARTS {
            let (start, mut terminal) = (Instant::now(), self.open(&[]));
            for (times, sign) in times.iter_mut().zip(["q quit", &format!("{} workloads", self.workloads), "Capacity"])
            {
                times.push(milliseconds(start, terminal.shows(sign).drawn));
            }
            terminal.press("q").ends_restored();
        }
        let [first, fleet, whole] = times;
        self.report("first frame", first, " ms", Some(300.0));
        self.report("first frame with the fleet", fleet, " ms", Some(300.0));
        self.report("with its sparklines and charts", whole, " ms", None);
    }

    /// Each view, and keys that change it, at the pace of a held key.
    fn keys(&mut self) {
        let (mut terminal, mut times, mut filled) = (self.open_fleet(), Vec::new(), Vec::new());
        for (view, sign, keys) in [
            ("2", "Advice log", "l"),
            ("3", "OSIM", "j"),
            ("4", "DISTANCE", "jk"),
            ("5", "centroid", "l"),
            ("6", "AS IT IS", "l"),
            ("1", "WORKLOAD", "j"),
        ] {
            let pressed = Instant::now();
            times.push(answer_time(&mut terminal, view));
            filled.push(milliseconds(pressed, terminal.shows(sign).drawn));
            for key in keys.chars().cycle().take(40) {
                rest(&mut terminal, Duration::from_millis(30));
                times.push(answer_time(&mut terminal, &key.to_string()));
            }
        }
        self.report("key answered", times, " ms", Some(16.0));
        self.report("another view, with its data", filled, " ms", None);
    }

    fn keys_while_locked(&mut self) {
        let mut terminal = self.open_fleet();
        let lock = loop {
            rest(&mut terminal, Duration::from_millis(100));
            if let Some(lock) = Folder::new(&self.store).try_lock().unwrap() {
                break lock;
            }
        };
        terminal.press("j").shows("Waiting for the store").finish_frame();
        let times = (0..100).map(|_| answer_time(&mut terminal, "j")).collect();
        self.report("key answered, store locked", times, " ms", Some(16.0));
        drop(lock);
    }

    fn idle(&mut self, mut terminal: Terminal) {
        rest(&mut terminal, Duration::from_secs(2));
        let before = cpu_ticks(terminal.pid());
        rest(&mut terminal, IDLE);
        self.report("idle CPU", vec![(cpu_ticks(terminal.pid()) - before) / IDLE.as_secs_f64()], "%", Some(1.0));
    }

    /// Measures beside a `cbr watch` that advises every workload each round.
    fn attached(&mut self) {
        let mut command = self.sandbox.command(&["watch", "--source", "stdin"]);
        let mut watch =
            command.env("CBR_STORE", &self.store).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let (mut input, workloads, (stop, stopped)) =
            (watch.stdin.take().unwrap(), self.workloads, mpsc::channel::<()>());
        std::thread::spawn(move || {
            let mut feed = || {
                let round = (0..workloads).map(|workload| fill::situation(workload, Timestamp::now()));
                round.for_each(|situation| writeln!(input, "{}", serde_json::to_string(&situation).unwrap()).unwrap());
            };
            feed();
            while stopped.recv_timeout(ROUND) == Err(RecvTimeoutError::Timeout) {
                feed();
            }
        });
        self.open_fleet().shows("● watch").until(|screen| !screen.contains('◌'));
        self.starts();
        self.keys();
        self.idle(self.open_fleet());
        drop(stop);
        assert!(watch.wait().unwrap().success());
    }
}

fn main() -> ExitCode {
    let Args { cases, workloads, store, .. } = Args::parse();
    let sandbox = Sandbox::new();
    let store = store.map_or_else(|| sandbox.store(), |store| std::path::absolute(store).unwrap());
    if !store.exists() {
        fill::store(&store, cases, workloads);
    }
    let mut bench = Bench { sandbox, store, workloads, mode: "Store alone", has_missed: false };
    println!("| Mode | Measure | Samples | Median | Worst | Target for the worst |\n|---|---|--:|--:|--:|---|");
    bench.starts();
    bench.keys();
    bench.keys_while_locked();
    bench.idle(bench.open_fleet());
    bench.mode = "Attached to a watch";
    bench.attached();
    bench.mode = "Demo";
    let (start, mut demo) = (Instant::now(), bench.open(&["--demo"]));
    bench.report(
        "first frame with the fleet",
        vec![milliseconds(start, demo.shows("11 workloads").drawn)],
        " ms",
        None,
    );
    if bench.has_missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
