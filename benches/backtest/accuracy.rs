//! Predicted against real: replica-hours within 5%, and the violation share within a factor of 1.5.

use cbr::backtest::Contender;
use cbr::simulation::{Demand, Model, PRESETS, counted_share};
use rayon::prelude::*;

use crate::trial::Trial;

const POLICIES: [Contender; 4] = [Contender::Cbr, Contender::StockHpa, Contender::ProposedHpa, Contender::Fhs];

/// Predicted over real replica-hours and violation share.
#[derive(Clone, Copy)]
struct Ratios {
    hours: f64,
    violations: f64,
}

impl Ratios {
    fn hours_hold(self) -> bool {
        (self.hours - 1.0).abs() <= 0.05
    }

    fn violations_hold(self) -> bool {
        self.violations.max(1.0 / self.violations) <= 1.5
    }
}

struct Row {
    name: String,
    trusted: bool,
    ratios: [Option<Ratios>; 4],
}

fn compare(name: String, trial: &Trial) -> Row {
    let ratios = POLICIES.map(|policy| {
        let (predicted, real) = (trial.backtest.entry(policy)?, trial.really(policy)?);
        let violations = counted_share(predicted.violation_share) / counted_share(real.violation_share());
        Some(Ratios { hours: predicted.replica_hours / real.replica_hours, violations })
    });
    Row { name, trusted: trial.backtest.doubts.is_empty(), ratios }
}

pub fn run(traces: &[(String, Demand)]) -> bool {
    // Every trace meets every model; the histories take turns at having the violation rate or only a p99.
    let trials: Vec<_> =
        (0..traces.len()).flat_map(|trace| (0..PRESETS.len()).map(move |model| (trace, model))).collect();
    let run = |&(trace, model): &(usize, usize)| {
        let ((name, demand), preset, with_rate) = (&traces[trace], PRESETS[model].name, (trace + model) % 2 == 0);
        let trial = Trial::run(&Model::preset(preset).unwrap(), demand, with_rate);
        compare(format!("{name} {preset} {}", if with_rate { "rate" } else { "p99" }), &trial)
    };
    let rows: Vec<_> = trials.par_iter().map(run).collect();

    println!("\nPredicted over real: replica-hours, violation share (* misses; shares under 0.1% count as 0.1%)");
    println!("{:46}{}", "", POLICIES.map(|policy| format!("{:16}", policy.to_string())).concat());
    let star = |holds| if holds { ' ' } else { '*' };
    for Row { name, trusted, ratios } in &rows {
        let cell = |r: Ratios| {
            format!("{:.3}{} {:5.2}{}   ", r.hours, star(r.hours_hold()), r.violations, star(r.violations_hold()))
        };
        let cells = ratios.map(|ratios| ratios.map_or(format!("{:16}", "-"), cell));
        println!("{name:46}{}{}", cells.concat(), if *trusted { "" } else { "no claim" });
    }
    let mut met = true;
    for (index, policy) in POLICIES.iter().enumerate() {
        let ratios: Vec<_> = rows.iter().filter_map(|row| row.ratios[index]).collect();
        let count = |holds: fn(Ratios) -> bool| ratios.iter().filter(|ratios| holds(**ratios)).count();
        let (hours, violations) = (count(Ratios::hours_hold), count(Ratios::violations_hold));
        println!("{policy}: hours hold in {hours} of {}, violations in {violations}", ratios.len());
        met &= hours.min(violations) == ratios.len();
    }
    met
}
