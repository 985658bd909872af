//! A closed loop on real containers: the advisor against the proportional scaler, beside the simulator's prediction.
//!
//! `cargo bench --bench swarm` takes 11 minutes, and needs the servers of lab/README.md.

#[path = "../../tests/live/lab/mod.rs"]
mod lab;
mod lane;
mod setup;
#[path = "../../tests/cli/support.rs"]
mod support;
mod traffic;

use std::time::{Duration, Instant};

use cbr::simulation::Score;
use cbr::units::Percent;
use clap::Parser;
use jiff::Timestamp;
use serde_json::json;

use self::lab::prometheus::{Options, Server};
use self::lane::Lane;
use self::setup::{Contender, Setup, Task};

/// The time to fill the stores, and for Prometheus to find the tasks.
const PREPARATION: Duration = Duration::from_secs(20);
/// A task of its own is measured this often while the first wave passes, each time for about half a minute.
const PROBES: u32 = 6;
const PROBE_AFTER: Duration = Duration::from_mins(2);

#[derive(Parser)]
struct Args {
    /// The proportional scaler's CPU targets; each gets a service of its own
    #[arg(long, value_delimiter = ',', default_value = "25,30,35,40,50")]
    targets: Vec<u32>,
    /// How often the load repeats. It takes four minutes each time.
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=100))]
    cycles: u32,
    /// Only predict, for tasks that start at once
    #[arg(long)]
    predict: bool,
    /// Also print the real and the simulated count of every step
    #[arg(long)]
    steps: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let args = Args::parse();
    let contenders: Vec<_> = [Contender::Cbr, Contender::ExperiencedCbr]
        .into_iter()
        .chain(args.targets.iter().copied().map(Contender::Proportional))
        .collect();
    if args.predict {
        let setup = Setup::new(args.cycles as usize, Task::default(), Timestamp::now());
        for contender in contenders {
            println!("{contender:<28} {}", cells(&setup.predict(contender)));
        }
        return;
    }
    let task = lane::calibrate();
    println!(
        "A task starts in {}, and uses {} of CPU when it is never idle; it reserves that.",
        task.startup, task.cpu
    );
    let mut setup = Setup::new(args.cycles as usize, task, Timestamp::now());

    let discovery = tempfile::tempdir().unwrap();
    let job = json!({"job_name": "tasks", "file_sd_configs": [{"files": [discovery.path().join("*.json")]}]});
    let config = json!({"global": {"scrape_interval": "5s"}, "scrape_configs": [job]}).to_string();
    let prometheus = Server::with(Options { config, ..Options::default() });
    let lanes = side_by_side(&contenders, |contender| Lane::deploy(&setup, *contender, discovery.path()));
    let (start, url) = (Instant::now() + PREPARATION, prometheus.url());
    setup.demand.start = Timestamp::now() + PREPARATION;
    // A request takes less CPU on a machine that is kept awake, so the simulator gets what it took during the run.
    let (runs, used) = std::thread::scope(|scope| {
        let probe = scope.spawn(|| {
            std::thread::sleep(PREPARATION + PROBE_AFTER);
            (0..PROBES).map(|_| lane::calibrate().cpu.0).sum::<f64>() / f64::from(PROBES)
        });
        (side_by_side(lanes, |lane| lane.run(&setup, &url, start)), probe.join().unwrap())
    });
    setup.model.saturated_cpu = Percent(100.0 * used / task.cpu.0);
    println!("During the run it would use {} of that.", setup.model.saturated_cpu);

    println!(
        "\n| Policy | Replica-seconds | Violations | Scale events | Simulated: replica-seconds | Violations | Scale events |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (contender, run) in contenders.iter().zip(&runs) {
        println!("| {contender} | {} | {} |", cells(&run.score), cells(&setup.predict(*contender)));
    }
    println!("\nEach real service was sent {} scored requests.", runs[0].score.requests);
    let allowance = setup.model.sla.allowance();
    let scores = contenders.iter().zip(runs.iter().map(|run| run.score));
    let sound = scores.filter(|(contender, score)| {
        matches!(contender, Contender::Proportional(_)) && score.violation_share() <= allowance.0
    });
    match sound.min_by(|a, b| a.1.replica_hours.total_cmp(&b.1.replica_hours)) {
        Some((best, _)) => println!("The cheapest target with at most {allowance} of violations: {best}."),
        None => println!("No target had at most {allowance} of violations."),
    }
    for (contender, run) in contenders.iter().zip(&runs).filter(|_| args.steps) {
        println!("\n{contender}\n  real      {:?}\n  simulated {:?}", run.counts, setup.predicted_counts(*contender));
        println!("  late      {:?}\n{}", run.late, run.log);
    }
}

fn side_by_side<I: Send, T: Send>(all: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let running: Vec<_> = all.into_iter().map(|one| scope.spawn(|| work(one))).collect();
        running.into_iter().map(|one| one.join().unwrap()).collect()
    })
}

fn cells(score: &Score) -> String {
    format!("{:.0} | {:.2}% | {:.1}", score.replica_hours * 3600.0, 100.0 * score.violation_share(), score.scale_events)
}
