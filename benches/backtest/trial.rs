//! A backtest of a simulated history, beside the simulated service that the history came from.

use cbr::advisor::{Advisor, Memory};
use cbr::advisory::{Advisory, Mined, Retrieval};
use cbr::backtest::{Backtest, BacktestOptions, Contender};
use cbr::history::{CsvOptions, History};
use cbr::settings::{Promise, WorkloadSettings};
use cbr::simulation::{Demand, Fhs, Hpa, HpaSettings, Model, Reading, Scenario, Score, Service, steps_in};
use cbr::situation::WorkloadId;
use cbr::units::Seconds;

use crate::accuracy::POLICIES;
use crate::simulated_history::simulated_history;
use crate::support::Sandbox;

pub struct Trial {
    pub trace: String,
    pub model: Model,
    pub backtest: Backtest,
    /// The real service over the part that the backtest replayed, with the same bounds and first count.
    pub truth: Scenario<Service>,
    real: Vec<(Contender, Score)>,
}

fn advisory() -> Advisory {
    Advisory::in_memory(Advisor::default(), Retrieval::default())
}

impl Trial {
    /// An HPA runs `model` under `demand`, monitoring keeps a row a minute, and that table is backtested.
    pub fn run(model: Model, (trace, demand): &(String, Demand), with_violation_rate: bool) -> Self {
        let mut truth = model.scenario(demand, 7);
        // A team sets its target some way below the CPU at which its service breaks.
        let mut hpa = Hpa::new(HpaSettings::stock((0.6 * model.saturated_cpu.0) as u32));
        let sandbox = Sandbox::new();
        sandbox.write("history.csv", simulated_history(&truth, &mut hpa, 4, with_violation_rate));
        let options = CsvOptions {
            workload: WorkloadId::named(&model.name),
            settings: WorkloadSettings { sla: Some(Promise(vec![model.sla])), ..WorkloadSettings::default() },
            ..CsvOptions::default()
        };
        let (mut history, _) = options.read(&[sandbox.dir().join("history.csv")]).unwrap();
        history.template.container = truth.template.container.clone();
        let backtest = Backtest::run(&history, advisory(), BacktestOptions::default()).unwrap();

        truth.demand.rates.drain(..steps_in(Seconds::between(truth.demand.start, backtest.scored_from)));
        (truth.demand.start, truth.scored) = (backtest.scored_from, 0..backtest.timeline.actual.len());
        let replicas = &mut truth.template.replicas;
        replicas.current = backtest.timeline.actual[0].replicas;
        (replicas.min, replicas.max) = (Some(backtest.model.min_replicas), Some(backtest.model.max_replicas));
        let real =
            |policy| Some((policy, run_really(policy, truth.clone(), &backtest, &history, with_violation_rate)?));
        let real = POLICIES.into_iter().filter_map(real).collect();
        Self { trace: trace.clone(), model, backtest, truth, real }
    }

    /// What really happened when `policy` ran the service.
    pub fn really(&self, policy: Contender) -> Option<Score> {
        self.real.iter().find(|(ran, _)| *ran == policy).map(|(_, score)| *score)
    }
}

fn run_really(
    policy: Contender,
    mut truth: Scenario<Service>,
    backtest: &Backtest,
    history: &History,
    with_violation_rate: bool,
) -> Option<Score> {
    Some(match policy {
        Contender::Fhs => truth.score(&mut Fhs::default()),
        Contender::StockHpa => truth.score(&mut Hpa::new(HpaSettings::stock(70))),
        Contender::ProposedHpa => {
            let proposal = backtest.hpa.as_ref()?;
            truth.template.replicas.max = Some(proposal.max_replicas);
            truth.score(&mut Hpa::new(proposal.settings()))
        }
        Contender::Cbr => {
            let mut advisory = advisory();
            let (memory, cases) = history.before(truth.demand.start).mine(advisory.advisor(), &Memory::default());
            advisory.learn(vec![Mined { workload: history.workload(), memory, cases }]).unwrap();
            truth.score(&mut |reading: &Reading| {
                let mut situation = reading.situation();
                let sla = &mut situation.services[0].slas[0];
                sla.violation_rate = sla.violation_rate.filter(|_| with_violation_rate);
                advisory.step(&situation).unwrap().replicas.recommended
            })
        }
        _ => return None,
    })
}
