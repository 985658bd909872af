//! A simulated fleet for the real advisor: two days of history to learn from, and then a minute at a time.

use std::sync::Mutex;
use std::time::Duration;

use rayon::prelude::*;

use super::loader::lock;
use crate::advisor::{Advisor, Memory};
use crate::advisory::{Advisory, Mined, Result};
use crate::simulation::{DAY, Demand, Hpa, HpaSettings, Model, Policy, Run, Scenario, Service};
use crate::situation::{Autoscaler, Inelastic, Situation, WorkloadId};
use crate::units::{Amount, Bytes, Percent};

const STEPS_PER_MINUTE: usize = 4;
const DAYS: usize = 7;
/// The demo opens on Wednesday at 09:01, just after the shop's newsletter has gone out.
const OPENING: usize = 2 * 1440 + 9 * 60 + 1;
/// For this many minutes before that, the loop has already run.
const WATCHED: usize = 180;
/// How long a simulated minute lasts.
const MINUTE: Duration = Duration::from_secs(2);

/// Who sets a workload's replica count.
#[derive(Clone, Copy, PartialEq)]
enum Scaler {
    /// An HPA with this CPU target.
    Hpa(u32),
    Fixed(u32),
    /// The advice, once the loop runs; before that an HPA at 60%.
    Advice,
}

/// What sets a workload apart.
#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    /// It was deployed a minute ago, and exports no request metrics.
    New,
    StatefulSet,
    /// Its metrics stopped ten minutes ago.
    Blind,
    /// Half an hour ago its HPA got a target so high that it can never grow again.
    Retargeted,
}

/// A name, a model, the replicas that its mean load needs, the hours by which its users are ahead,
/// a node type, and how it is run.
type Member = (&'static str, &'static str, f64, f64, &'static str, Scaler, Quirk);

const FLEET: [Member; 11] = [
    ("shop/checkout", "cpu-bound", 7.0, 0.0, "m5.xlarge", Scaler::Hpa(70), Quirk::None),
    ("shop/search", "io-bound", 8.0, 0.0, "r5.xlarge", Scaler::Hpa(32), Quirk::Retargeted),
    ("shop/catalog", "cpu-bound", 9.0, 1.2, "m5.2xlarge", Scaler::Hpa(35), Quirk::None),
    ("shop/cart", "cpu-bound", 5.0, 0.6, "m5.xlarge", Scaler::Advice, Quirk::None),
    ("shop/reviews", "cpu-bound", 3.0, 0.0, "t3.large", Scaler::Fixed(5), Quirk::New),
    ("pay/gateway", "dependency-limited", 10.0, 4.0, "c5.2xlarge", Scaler::Hpa(70), Quirk::None),
    ("pay/ledger", "io-bound", 2.0, 9.0, "i3.xlarge", Scaler::Fixed(5), Quirk::StatefulSet),
    ("media/thumbnails", "slow-starting", 24.0, 15.0, "c5.4xlarge", Scaler::Hpa(90), Quirk::None),
    ("auth/sessions", "small-pooled", 4.0, 22.0, "t3.large", Scaler::Advice, Quirk::None),
    ("web/storefront", "io-bound", 14.0, 13.0, "m5.2xlarge", Scaler::Hpa(22), Quirk::None),
    ("mail/sender", "small-pooled", 2.0, 23.0, "t3.medium", Scaler::Hpa(60), Quirk::Blind),
];

fn scenario((seed, &(name, model, size, hours, node, scaler, quirk)): (usize, &Member)) -> Scenario<Service> {
    let preset = Model::preset(model).expect("the demo names built-in models");
    let model = Model { name: name.to_owned(), mean_replicas: Amount(size), ..preset };
    let mut demand = Demand::synthetic(DAYS, seed as u64);
    demand.rates.rotate_left((hours / 24.0 * DAY as f64) as usize);
    let mut scenario = model.scenario(&demand, seed as u64);
    let Situation { node: machine, container, services, replicas, .. } = &mut scenario.template;
    machine.type_name = Some(node.to_owned());
    container.resources.memory = Some(Bytes::from_gib(2.0 * model.cpu_request.cores()));
    container.utilization.memory = Some(Percent(40.0 + 3.0 * seed as f64));
    name.rsplit('/').next().unwrap_or(name).clone_into(&mut services[0].name);
    replicas.inelastic = (quirk == Quirk::StatefulSet).then_some(Inelastic::StatefulSet);
    if let Scaler::Fixed(count) = scaler {
        replicas.current = count;
    }
    scenario
}

/// One workload in motion.
struct Simulated<'a> {
    run: Run<'a, Service>,
    name: &'static str,
    hpa: Hpa,
    scaler: Scaler,
    quirk: Quirk,
    advised: Option<u32>,
}

impl<'a> Simulated<'a> {
    fn start(scenario: &'a Scenario<Service>, &(name, .., scaler, quirk): &Member) -> Self {
        let target = if let Scaler::Hpa(target) = scaler { target } else { 60 };
        let run = scenario.start_at(0, scenario.template.replicas.current);
        Self { run, name, hpa: Hpa::new(HpaSettings::stock(target)), scaler, quirk, advised: None }
    }

    /// Runs through `minute`, and gives what monitoring then shows, if the workload exists yet.
    fn live(&mut self, minute: usize) -> Option<Situation> {
        let mut wanted = 0;
        for _ in 0..STEPS_PER_MINUTE {
            wanted = match (self.scaler, self.advised) {
                (Scaler::Fixed(count), _) | (Scaler::Advice, Some(count)) => count,
                _ => self.hpa.decide(&self.run.reading()),
            };
            self.run.advance(wanted);
        }
        let mut seen = self.run.reading().situation();
        // Its replicas make up half of their nodes' work.
        seen.node.utilization.cpu = seen.container.cpu_percent().map(|cpu| Percent(20.0 + cpu.0.min(100.0) / 2.0));
        if let Scaler::Hpa(_) = self.scaler {
            let kind = "HorizontalPodAutoscaler".to_owned();
            seen.replicas.autoscaler = Some(Autoscaler { kind, name: self.name.to_owned(), desired: Some(wanted) });
        }
        match self.quirk {
            Quirk::New if minute + 2 < OPENING => return None,
            Quirk::New => (seen.load, seen.services) = Default::default(),
            Quirk::Blind if minute + 10 >= OPENING => {
                (seen.load, seen.services, seen.container.utilization) = Default::default();
                seen.gaps.push("its pods are no longer scraped".to_owned());
            }
            Quirk::Retargeted if minute + 30 == OPENING => self.hpa = Hpa::new(HpaSettings::stock(37)),
            _ => {}
        }
        Some(seen)
    }

    fn mine(&mut self, advisor: &Advisor) -> Mined {
        let mut miner = advisor.miner(&Memory::default());
        for situation in (0..OPENING - WATCHED).filter_map(|minute| self.live(minute)) {
            miner.observe(&situation);
        }
        let (memory, cases) = miner.finish();
        Mined { workload: WorkloadId::named(self.name), memory, cases }
    }
}

/// Feeds `advisory` until the simulated week ends, or until `show` says that nobody looks any more.
/// The simulation stands still for as long as `show` takes.
pub fn run(advisory: &Mutex<Advisory>, mut show: impl FnMut() -> bool) -> Result<()> {
    let advisor = lock(advisory).advisor().clone();
    let scenarios: Vec<_> = FLEET.par_iter().enumerate().map(scenario).collect();
    let mut fleet: Vec<_> =
        scenarios.iter().zip(&FLEET).map(|(scenario, member)| Simulated::start(scenario, member)).collect();
    let mined = fleet.par_iter_mut().map(|workload| workload.mine(&advisor)).collect();
    lock(advisory).learn(mined)?;
    for minute in OPENING - WATCHED..DAYS * DAY / STEPS_PER_MINUTE {
        for workload in &mut fleet {
            if let Some(situation) = workload.live(minute) {
                workload.advised = Some(lock(advisory).step(&situation)?.replicas.recommended);
            }
        }
        if minute + 1 >= OPENING {
            // The second call waits out a pause that began during the sleep.
            let is_watched = show() && {
                std::thread::sleep(MINUTE);
                show()
            };
            if !is_watched {
                break;
            }
        }
    }
    Ok(())
}
