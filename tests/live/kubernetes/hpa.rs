//! The simulator's HPA against the real controller, decision by decision.
//!
//! The controller asks for metrics each second, and gets one reading for each step of a script. In between it gets
//! none, which makes it do nothing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cbr::simulation::hpa::{Pod, Pods};
use cbr::simulation::{Hpa, HpaSettings, Policy, Reading, STEP};
use cbr::situation::{Replicas, Situation};
use serde_json::{Value, json};

use crate::lab::{ControlPlane, SimulatedNode, deployment, hpa, patched, serve_metrics_api, wait_for};

/// The downscale window in seconds: far from any multiple of a step, so that no small delay changes what it holds.
const WINDOW: u32 = 40;
/// The window of an HPA without `behavior`, which the controller is told to shorten to [`WINDOW`].
const STOCK_WINDOW: f64 = 300.0;
const MAX: u32 = 20;

#[derive(Clone, Copy)]
struct Script {
    name: &'static str,
    settings: HpaSettings,
    start: u32,
    /// At each step, the mean CPU of the measured pods in percent of their request.
    cpu: [u32; 7],
    /// No more pods than this ever start.
    most_ready: u32,
    /// This many of the running pods have no reading.
    unmeasured: usize,
}

fn scripts() -> Vec<Script> {
    let script = |name, target, window, start, cpu| {
        let settings = HpaSettings { target, window, min: 1 };
        Script { name, settings, start, cpu, most_ready: MAX, unmeasured: 0 }
    };
    let tuned = Some(WINDOW);
    let floored = script("floored", 60, tuned, 1, [5, 5, 100, 5, 5, 5, 5]);
    vec![
        script("stock-spike", 10, None, 1, [900, 900, 900, 900, 2, 2, 2]),
        script("tuned-spike", 10, tuned, 1, [900, 900, 900, 3, 3, 3, 3]),
        script("tolerance", 50, None, 5, [55, 45, 56, 44, 41, 41, 41]),
        script("stock-waves", 70, None, 3, [95, 40, 120, 30, 64, 20, 85]),
        script("tuned-waves", 70, tuned, 3, [95, 40, 120, 30, 64, 20, 85]),
        script("no-window", 50, Some(0), 6, [30, 80, 20, 110, 49, 10, 60]),
        Script { settings: HpaSettings { min: 3, ..floored.settings }, ..floored },
        Script { most_ready: 3, ..script("unready", 50, None, 3, [80, 80, 130, 200, 20, 20, 20]) },
        Script { unmeasured: 1, ..script("unmeasured", 50, tuned, 4, [60, 90, 45, 10, 10, 10, 150]) },
        Script { unmeasured: 2, ..script("high-target", 120, Some(0), 6, [50, 300, 100, 20, 130, 60, 250]) },
        Script { most_ready: 4, unmeasured: 1, ..script("both", 40, Some(0), 4, [100, 70, 150, 10, 35, 5, 90]) },
    ]
}

/// What passes between a script and the metrics API.
enum Turn {
    Offered(Vec<(f64, Value)>),
    Read(Instant),
    /// The controller has asked again, so it has finished with the reading.
    Decided(Instant),
}

type Turns = Arc<Mutex<HashMap<String, Turn>>>;

fn answer(turns: &Turns, path: &str) -> Vec<(f64, Value)> {
    let name = path.split("app%3D").nth(1).and_then(|rest| rest.split('&').next()).unwrap_or_default();
    let mut turns = turns.lock().unwrap();
    let Some(turn) = turns.get_mut(name) else { return Vec::new() };
    let next = match turn {
        Turn::Offered(_) => Turn::Read(Instant::now()),
        Turn::Read(at) | Turn::Decided(at) => Turn::Decided(*at),
    };
    if let Turn::Offered(usage) = std::mem::replace(turn, next) { usage } else { Vec::new() }
}

impl Script {
    fn autoscaler(&self) -> Value {
        let HpaSettings { target, window, min } = self.settings;
        let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": target}});
        let spec = json!({
            "minReplicas": min,
            "maxReplicas": MAX,
            "metrics": [{"type": "Resource", "resource": cpu}],
            "behavior": window.map(|seconds| json!({"scaleDown": {"stabilizationWindowSeconds": seconds}})),
        });
        hpa(self.name, self.name, spec)
    }

    /// Waits until the pods of `current` replicas stand as the script has them, and gives them uneven readings.
    fn readings(&self, plane: &ControlPlane, current: u32, cpu: u32) -> Vec<(f64, Value)> {
        plane.api.wait_for(&format!("/apis/apps/v1/namespaces/default/deployments/{}", self.name), |deployment| {
            let status = &deployment["status"];
            status["replicas"] == current && status["readyReplicas"] == current.min(self.most_ready)
        });
        let mut pods =
            plane.api.list(&format!("/api/v1/pods?labelSelector=app={}&fieldSelector=status.phase=Running", self.name));
        pods.truncate(pods.len().saturating_sub(self.unmeasured));
        let middle = (pods.len() as f64 - 1.0) / 2.0;
        let uneven = |place: usize| (place as f64 - middle).clamp(-1.0, 1.0).trunc();
        pods.into_iter().enumerate().map(|(place, pod)| (f64::from(cpu) + uneven(place), pod)).collect()
    }

    /// The counts that the controller and the simulator choose at each step.
    fn play(&self, plane: &ControlPlane, turns: &Turns) -> [Vec<u32>; 2] {
        let (mut simulator, start) = (Hpa::new(self.settings), Instant::now());
        let (mut current, mut counts) = (self.start, [Vec::new(), Vec::new()]);
        let mut due = start;
        for (step, cpu) in self.cpu.into_iter().enumerate() {
            let usage = self.readings(plane, current, cpu);
            let mut pods: Vec<_> = usage.iter().map(|(millicores, _)| Pod::Ready(*millicores)).collect();
            pods.resize(current.min(self.most_ready) as usize, Pod::Missing);
            pods.resize(current as usize, Pod::Unready);

            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            turns.lock().unwrap().insert(self.name.to_owned(), Turn::Offered(usage));
            if step == 0 {
                let path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";
                plane.api.send(reqwest::Method::POST, path, Some(&self.autoscaler())).unwrap();
            }
            let read = wait_for("a decision", || match turns.lock().unwrap()[self.name] {
                Turn::Decided(read) => Ok(read),
                _ => Err(self.name.to_owned()),
            });
            due = read + STEP.duration() + Duration::from_millis(500);

            let replicas = Replicas { min: Some(1), max: Some(MAX), ..Replicas::of(current) };
            let situation = Situation { replicas, ..Situation::default() };
            let pace = if self.settings.window.is_none() { STOCK_WINDOW / f64::from(WINDOW) } else { 1.0 };
            let mut reading = Reading::of(&situation);
            (reading.seconds, reading.pods) = ((read - start).as_secs_f64() * pace, Pods::of(&pods, 100.0));
            counts[1].push(simulator.decide(&reading));
            current = plane.api.count(self.name) as u32;
            counts[0].push(current);
        }
        counts
    }
}

#[test]
fn the_simulators_hpa_decides_as_the_real_controller_does() {
    let flags = format!(
        "--horizontal-pod-autoscaler-sync-period=1s --horizontal-pod-autoscaler-downscale-stabilization={WINDOW}s"
    );
    let plane = ControlPlane::start_with("127.0.0.1", &[("CONTROLLER_FLAGS", &flags)]);
    let (_node, turns, scripts) = (SimulatedNode::start(&plane), Turns::default(), scripts());
    let _metrics = serve_metrics_api(&plane, {
        let turns = Arc::clone(&turns);
        move |path| answer(&turns, path)
    });
    let workload = |script: &Script| {
        let pods = json!({"metadata": {"annotations": {"lab/ready": script.most_ready.to_string()}}});
        patched(deployment(script.name, script.start), json!({"spec": {"template": pods}}))
    };
    plane.apply(&scripts.iter().map(workload).collect::<Vec<_>>());

    let played: Vec<_> = std::thread::scope(|scope| {
        let players: Vec<_> = scripts.iter().map(|script| scope.spawn(|| script.play(&plane, &turns))).collect();
        players.into_iter().map(|player| player.join().unwrap()).collect()
    });
    for (script, [real, simulated]) in scripts.iter().zip(&played) {
        println!("{:12} from {}: controller {real:?}, simulator {simulated:?}", script.name, script.start);
    }
    assert!(played.iter().all(|[real, simulated]| real == simulated));
    assert_eq!((&played[0][0][..4], &played[1][0][..3]), (&[4, 8, 16, 20][..], &[5, 10, 20][..]));
}
