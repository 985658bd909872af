//! One policy's real service, with its own network, load and `cbr watch --apply`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cbr::simulation::{STEP, Score};
use cbr::units::{Millicores, Seconds};
use serde_json::json;

use crate::lab::{Swarm, Watching};
use crate::setup::{BOUNDS, CPU_MILLISECONDS, Contender, LIMIT, Setup, Task, WAIT_MILLISECONDS, WINDOW};
use crate::support::Sandbox;
use crate::traffic;

/// How often the count and the tasks are read. A stopping task serves on for longer than that.
const POLL: Duration = Duration::from_secs(1);

fn create(swarm: &Swarm, flags: &str) -> String {
    let flags: Vec<_> = flags.split(' ').chain(["--stop-grace-period=5s"]).collect();
    swarm.create_with("web", &flags, &["serve", "8080", &CPU_MILLISECONDS.to_string(), &WAIT_MILLISECONDS.to_string()])
}

/// Times a growth by two tasks, and measures one task's CPU at half of its capacity.
pub fn calibrate() -> Task {
    let swarm = Swarm::join();
    let service = create(&swarm, "--replicas=1");
    let task = swarm.endpoints(&service, 1);
    let stats =
        format!("/containers/{}/stats?stream=false&one-shot=true", swarm.running(&service).keys().next().unwrap());
    let used = || swarm.get(&stats, &json!({}))["cpu_stats"]["cpu_usage"]["total_usage"].as_f64().unwrap();
    let before = used();
    let cost: f64 = traffic::send(&[10.0], Instant::now(), &Mutex::new(task)).iter().map(|sent| sent.cost).sum();
    let cores = (used() - before) / 1e6 / (cost * (CPU_MILLISECONDS + WAIT_MILLISECONDS));
    swarm.service(&["scale", "--detach", &format!("{service}=3")]);
    let ordered = Instant::now();
    swarm.endpoints(&service, 3);
    Task { startup: Seconds(ordered.elapsed().as_secs_f64()), cpu: Millicores((cores * 1000.0).round()) }
}

pub struct Lane {
    swarm: Swarm,
    service: String,
    contender: Contender,
    /// Where Prometheus finds the tasks.
    targets: PathBuf,
    tasks: Mutex<Vec<SocketAddr>>,
}

/// What really happened.
pub struct Run {
    pub score: Score,
    /// In the middle of each step.
    pub counts: Vec<u64>,
    /// The late requests of each step.
    pub late: Vec<u32>,
    pub log: String,
}

impl Lane {
    pub fn deploy(setup: &Setup, contender: Contender, discovery: &Path) -> Self {
        let (swarm, first, (min, max)) = (Swarm::join(), setup.first_count(), BOUNDS);
        let labels = format!("-l cbr.apply=true -l cbr.sla=p99={LIMIT} -l cbr.min={min} -l cbr.max={max}");
        let service =
            create(&swarm, &format!("--replicas={first} --reserve-cpu={} {labels}", setup.model.cpu_request.cores()));
        swarm.endpoints(&service, first as usize);
        let targets = discovery.join(format!("{service}.json"));
        let lane = Self { swarm, service, contender, targets, tasks: Mutex::default() };
        lane.find_tasks();
        lane
    }

    /// Tells the load generator and Prometheus which tasks run.
    fn find_tasks(&self) {
        let found: Vec<_> = self.swarm.running(&self.service).into_values().collect();
        if std::mem::replace(&mut *self.tasks.lock().unwrap(), found.clone()) != found {
            let draft = self.targets.with_extension("new");
            std::fs::write(&draft, json!([{"targets": found, "labels": {"job": self.service}}]).to_string()).unwrap();
            std::fs::rename(draft, &self.targets).unwrap();
        }
    }

    pub fn run(&self, setup: &Setup, prometheus: &str, start: Instant) -> Run {
        let (sandbox, steps) = (Sandbox::new(), setup.demand.rates.len());
        let (mut watch, mut counts) = (None, Vec::new());
        let past = setup.past(self.contender, &self.service);
        let lines: Vec<_> = past.iter().map(|situation| json!(situation).to_string()).collect();
        assert!(sandbox.run(&["watch", "--source", "stdin"], lines.join("\n")).status.success());
        assert!(Instant::now() < start, "the machine is too busy: {} was not ready in time", self.contender);
        let sent = std::thread::scope(|scope| {
            let load = scope.spawn(|| traffic::send(&setup.demand.rates, start, &self.tasks));
            // Like a simulated policy, it first decides once a whole window has been measured.
            scope.spawn(|| {
                std::thread::sleep((start + WINDOW.duration()).saturating_duration_since(Instant::now()));
                let metrics = format!("--prometheus {prometheus} --prometheus-window {WINDOW}");
                let flags =
                    format!("--apply --interval {STEP} --apply-cooldown {STEP} {metrics} {}", self.contender.flags());
                let args: Vec<_> = flags.split(' ').chain(self.swarm.source_args()).collect();
                watch = Some(Watching::start(&sandbox, &args));
            });
            while !load.is_finished() {
                counts.push((start.elapsed().as_secs_f64(), self.swarm.count(&self.service)));
                self.find_tasks();
                std::thread::sleep(POLL);
            }
            load.join().unwrap()
        });

        let [from, to] = [setup.scored.start, steps].map(|step| step as f64 * STEP.0);
        let mut score = Score::default();
        for &[(time, count), (next_time, next_count)] in counts.array_windows() {
            score.replica_hours += count as f64 * (next_time.clamp(from, to) - time.clamp(from, to)) / 3600.0;
            score.scale_events += f64::from(u8::from(next_count != count && (from..to).contains(&next_time)));
        }
        for step in &sent[setup.scored.clone()] {
            score.requests += f64::from(step.requests);
            score.violations += f64::from(step.late);
        }
        let in_step = |step| counts.iter().rfind(|(time, _)| *time < (step as f64 + 0.5) * STEP.0).map_or(0, |it| it.1);
        let (late, log) = (sent.iter().map(|step| step.late).collect(), watch.unwrap().process.log());
        Run { score, counts: (0..steps).map(in_step).collect(), late, log }
    }
}
