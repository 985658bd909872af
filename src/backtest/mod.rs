//! What the advice would have done on a workload's own history, beside what ran and beside the HPA.
//!
//! Every policy learns from the earlier half and is scored on the later one, where it steers a model of
//! the service under the recorded load and sees only what has already happened.

mod curve;
mod hpa;
mod model;
mod record;
mod replay;
mod result;
mod surface;
mod verdict;
mod wording;

pub use self::hpa::{HpaName, HpaProposal};
use self::model::FittedService;
pub use self::model::HeldOut;
pub use self::record::Evidence;
use self::record::{Observation, Record};
pub use self::replay::Difference;
pub use self::result::{Backtest, Contender, Entry, ModelSummary, Timeline};
pub use self::verdict::Doubt;
use crate::advisory::{self, Advisory};
use crate::history::{History, Sample};
use crate::simulation::{
    Fhs, Hpa, HpaSettings, HpaSweep, Monitoring, Policy, STEP, Scenario, Step, ThresholdAgent, counted_share,
};
use crate::situation::MAX_REPLICAS;
use crate::units::{Seconds, Share};

/// The CPU target that most HPAs are given.
const STOCK_TARGET: u32 = 70;
/// The seed of the noise on modelled readings, fixed so that a backtest repeats exactly.
const SEED: u64 = 1;

/// Why a history cannot be backtested.
#[derive(Debug, thiserror::Error)]
pub enum BacktestError {
    /// Neither latency nor CPU says whether a count was enough.
    #[error(
        "nothing says whether a count was enough: a backtest needs latency with --sla, or CPU with its request (--cpu)"
    )]
    NothingToJudgeBy,
    /// Too few rows are complete.
    #[error("only {rows} rows have replicas, load, and latency or CPU together, and a backtest needs {needed}")]
    TooFewRows {
        /// The complete rows.
        rows: usize,
        /// The fewest that will do.
        needed: usize,
    },
    /// The measurements allow no model.
    #[error("no model fits: latency or CPU is missing or zero wherever there is load")]
    NoModel,
    /// It is too long to replay.
    #[error("the history spans {span}, which is above the limit of {limit}")]
    TooLong {
        /// From its first row to its last.
        span: Seconds,
        /// The limit.
        limit: Seconds,
    },
    /// The advisor's in-memory store failed.
    #[error(transparent)]
    Advisory(#[from] advisory::Error),
}

/// How much of a backtest to run.
#[derive(Debug, Clone, Copy, Default)]
pub struct BacktestOptions {
    /// The start-up time, in place of the one that the history shows.
    pub startup: Option<Seconds>,
    /// Replay no more than this much of the end, and learn from all the rest.
    pub longest_replay: Option<Seconds>,
    /// Compare only the advisor with what ran.
    pub advisor_only: bool,
}

/// A history, cut in two and ready to be replayed.
struct Stage<'a> {
    record: &'a Record,
    /// The earlier half under a model of that half alone, if it allows one.
    earlier: Option<Scenario<FittedService>>,
    /// The later half under a model of the whole history.
    later: Scenario<FittedService>,
    actual: Vec<Step>,
    later_rows: &'a [Observation],
}

/// The runs of the policies that follow CPU, as far as they do not depend on the advisor's run.
#[derive(Default)]
struct Baselines {
    entries: Vec<Entry>,
    sweep: HpaSweep,
    stock_curve: Vec<(f64, f64)>,
    proposal: Option<HpaProposal>,
    proposal_doubts: Vec<Doubt>,
}

impl Backtest {
    /// Replays `history` through `advisory`, which should be empty and in memory.
    pub fn run(history: &History, advisory: Advisory, options: BacktestOptions) -> Result<Self, BacktestError> {
        let record = Record::of(history, options.startup)?;
        let stage = Stage::set(history, &record, options.longest_replay)?;
        let Stage { later, actual, .. } = &stage;
        let compares = !options.advisor_only && later.plant.has_cpu();
        let baselines = || if compares { stage.baselines() } else { Baselines::default() };
        let (replayed, mut baselines) =
            rayon::join(|| replay::replay(history, &record, later, actual, advisory), baselines);
        let (advised, differences) = replayed?;
        let ran = Entry::new(Contender::Actual, "", actual, &later.plant);
        let cbr = Entry::new(Contender::Cbr, "", &advised, &later.plant);
        if compares {
            let tuned = baselines.sweep.tuned(later, counted_share(cbr.violation_share));
            let entry = tuned.map(|tuned| {
                play(later, Contender::TunedHpa, format!("{} (in hindsight)", tuned.settings), Hpa::new(tuned.settings))
            });
            baselines.entries.extend(entry);
        }

        let model = stage.summary(&advised);
        let allowance = record.promise.allowance;
        let model_doubts =
            Doubt::of_model(stage.recorded(), model.held_out, record.evidence != Evidence::Cpu, allowance);
        let doubts = [&model_doubts, Doubt::of_run(model.extrapolated).as_slice()].concat();
        let is_as_safe = cbr.violation_share <= allowance.max(ran.violation_share);
        let saved = ran.replica_hours - cbr.replica_hours;
        Ok(Self {
            workload: history.workload().to_string(),
            sla: history.latency_sla(),
            allowance: Share(allowance),
            from: record.observations[0].time,
            scored_from: later.demand.start,
            to: later.demand.time_of(actual.len() - 1),
            policies: [ran, cbr].into_iter().chain(baselines.entries).collect(),
            saving: (saved > 0.0 && is_as_safe && doubts.is_empty()).then_some(saved),
            doubts,
            model,
            hpa: baselines.proposal,
            hpa_doubts: [model_doubts, baselines.proposal_doubts].concat(),
            stock_hpa_curve: baselines.stock_curve,
            differences,
            timeline: stage.into_timeline(advised),
        })
    }
}

fn play(
    scenario: &Scenario<FittedService>,
    contender: Contender,
    settings: impl Into<String>,
    mut policy: impl Policy,
) -> Entry {
    Entry::new(contender, settings, &scenario.record(&mut policy), &scenario.plant)
}

impl<'a> Stage<'a> {
    fn set(history: &History, record: &'a Record, longest_replay: Option<Seconds>) -> Result<Self, BacktestError> {
        let rows = &record.observations[..];
        let end = rows[rows.len() - 1].time;
        let too_early =
            |row: &Observation| longest_replay.is_some_and(|longest| Seconds::between(row.time, end) > longest);
        let (earlier_rows, later_rows) = rows.split_at(rows.partition_point(too_early).max(rows.len() / 2));
        let scenario = |fitted_to: &[Observation], replayed: &[Observation]| {
            let service = FittedService::fit(record, fitted_to)?;
            let (demand, actual) = record.resample(replayed, |load, ready| service.violation_rate(load, ready));
            let first =
                Sample { replicas: Some(replayed[0].replicas), cpu_request: record.request, ..Sample::default() };
            let mut template = history.situation(&first)?;
            let counts = || fitted_to.iter().map(|row| row.replicas.max(1));
            let bounds = &mut template.replicas;
            let max =
                bounds.max.unwrap_or(counts().max()?.max(bounds.min.unwrap_or(1)).saturating_mul(2).min(MAX_REPLICAS));
            (bounds.min, bounds.max) = (bounds.min.or(Some(counts().min()?.min(2).min(max))), Some(max));
            let monitoring = Monitoring { cpu_noise: service.cpu_noise, ..Monitoring::default() };
            Some((Scenario::new(service, demand, template, record.startup, monitoring, SEED), actual))
        };
        let (earlier, later) = rayon::join(|| scenario(earlier_rows, earlier_rows), || scenario(rows, later_rows));
        let (later, actual) = later.ok_or(BacktestError::NoModel)?;
        Ok(Self { record, earlier: earlier.map(|(scenario, _)| scenario), later, actual, later_rows })
    }

    fn baselines(&self) -> Baselines {
        let (later, mut baselines) = (&self.later, Baselines::default());
        let stock = HpaSettings::stock(STOCK_TARGET);
        baselines.entries = vec![
            play(later, Contender::Fhs, "as published", Fhs::default()),
            play(later, Contender::StockHpa, stock.to_string(), Hpa::new(stock)),
        ];
        let frontier = baselines.sweep.stock(later);
        baselines.stock_curve =
            frontier.points().iter().map(|run| (run.replica_hours, run.violation_share())).collect();

        let Some(earlier) = self.earlier.as_ref().filter(|earlier| earlier.plant.has_cpu()) else { return baselines };
        let agent = ThresholdAgent::trained(earlier, earlier.scored.clone(), SEED);
        baselines.entries.push(play(later, Contender::Agent, "Q-learning", agent));
        baselines.proposal = HpaProposal::choose(earlier, self.record.promise.allowance, self.record.assumed_request);
        if let Some(proposal) = &baselines.proposal {
            let mut bounded = later.clone();
            bounded.template.replicas.max = Some(proposal.max_replicas);
            let settings = proposal.settings();
            let entry = play(&bounded, Contender::ProposedHpa, settings.to_string(), Hpa::new(settings));
            let breach = Some(Share(entry.violation_share)).filter(|share| share.0 > self.record.promise.allowance);
            let doubts = [Doubt::of_run(entry.extrapolated), breach.map(Doubt::BreaksSla)];
            baselines.proposal_doubts = doubts.into_iter().flatten().collect();
            baselines.entries.push(entry);
        }
        baselines
    }

    /// The time for which the load is known.
    fn recorded(&self) -> Seconds {
        let halves = self.earlier.iter().chain([&self.later]);
        Seconds(halves.map(|half| half.demand.known().count()).sum::<usize>() as f64 * STEP.0)
    }

    fn summary(&self, advised: &[Step]) -> ModelSummary {
        let (min_replicas, max_replicas) = self.later.bounds();
        let held_out = self.earlier.as_ref().map(|earlier| earlier.plant.check(self.later_rows));
        ModelSummary {
            evidence: self.record.evidence,
            held_out: held_out.filter(|check| check.rows > 0),
            extrapolated: self.later.plant.extrapolated(advised),
            highest_load_per_replica: self.later.plant.highest_seen,
            startup: self.record.startup,
            min_replicas,
            max_replicas,
            has_request_rate: self.record.has_rate,
            has_cpu: self.later.plant.has_cpu(),
            assumed_cpu_request: self.record.assumed_request,
        }
    }

    fn into_timeline(self, advised: Vec<Step>) -> Timeline {
        let measured = self.later_rows.iter().filter(|_| self.record.has_latency);
        let modelled = |step: &Step| self.later.plant.latency_at(step.rate, step.ready).filter(|_| step.rate > 0.0);
        Timeline {
            observed_latency: measured.filter_map(|row| Some((row.time, row.latency?))).collect(),
            advised_latency: advised.iter().map(|step| modelled(step).unwrap_or(f64::NAN)).collect(),
            actual: self.actual,
            advised,
        }
    }
}
