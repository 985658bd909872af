//! Predicted against real: replica-hours within 5%, and the violation share within a factor of 1.5.

use cbr::backtest::Contender;
use cbr::simulation::counted_share;

use crate::markdown;
use crate::trial::Trial;

pub const POLICIES: [Contender; 4] = [Contender::Cbr, Contender::StockHpa, Contender::ProposedHpa, Contender::Fhs];

/// Predicted over real replica-hours and violation share.
#[derive(Clone, Copy)]
struct Ratios {
    hours: f64,
    violations: f64,
}

impl Ratios {
    fn of(trial: &Trial, policy: Contender) -> Option<Self> {
        let (predicted, real) = (trial.backtest.entry(policy)?, trial.really(policy)?);
        let violations = counted_share(predicted.violation_share) / counted_share(real.violation_share());
        Some(Self { hours: predicted.replica_hours / real.replica_hours, violations })
    }

    fn hours_error(self) -> f64 {
        (self.hours - 1.0).abs()
    }

    fn violation_factor(self) -> f64 {
        self.violations.max(1.0 / self.violations)
    }

    fn hours_hold(self) -> bool {
        self.hours_error() <= 0.05
    }

    fn violations_hold(self) -> bool {
        self.violation_factor() <= 1.5
    }

    fn hold(self) -> bool {
        self.hours_hold() && self.violations_hold()
    }
}

fn summary(trials: &[Trial], policy: Contender) -> Vec<String> {
    let ratios: Vec<_> = trials.iter().filter_map(|trial| Ratios::of(trial, policy)).collect();
    let count = |holds: fn(Ratios) -> bool| {
        format!("{} of {}", ratios.iter().filter(|ratios| holds(**ratios)).count(), ratios.len())
    };
    let median_and_worst = |of: fn(Ratios) -> f64| {
        let mut values: Vec<_> = ratios.iter().copied().map(of).collect();
        values.sort_by(f64::total_cmp);
        [values[values.len() / 2], values[values.len() - 1]]
    };
    vec![
        policy.to_string(),
        count(Ratios::hours_hold),
        median_and_worst(Ratios::hours_error).map(|error| format!("{:.1}%", 100.0 * error)).join(", "),
        count(Ratios::violations_hold),
        median_and_worst(Ratios::violation_factor).map(|factor| format!("{factor:.2}")).join(", "),
    ]
}

pub fn report(trials: &[Trial]) -> bool {
    markdown::table(
        "Predicted against really run (simulated)",
        "Policy|Replica-hours within 5%|Median and worst error|Violations within 1.5x|Median and worst factor",
        POLICIES.map(|policy| summary(trials, policy)),
    );
    let miss = |trial: &Trial, policy| {
        let ratios = Ratios::of(trial, policy).filter(|ratios| !ratios.hold())?;
        let shares = [trial.backtest.entry(policy)?.violation_share, trial.really(policy)?.violation_share()];
        let doubts: Vec<&str> = trial.backtest.doubts.iter().map(Into::into).collect();
        Some(vec![
            trial.trace.clone(),
            trial.model.name.clone(),
            policy.to_string(),
            format!("{:+.1}%", 100.0 * (ratios.hours - 1.0)),
            shares.map(markdown::percent).join(", "),
            doubts.join(", "),
        ])
    };
    let misses: Vec<_> = trials.iter().flat_map(|trial| POLICIES.map(|policy| miss(trial, policy))).flatten().collect();
    let met = misses.is_empty();
    markdown::table("The misses", "Trace|Model|Policy|Replica-hours|Over limit: predicted, real|Doubts", misses);
    met
}
