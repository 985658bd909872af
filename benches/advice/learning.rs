//! What the advisor learns from, and what each of its parts adds.

use cbr::advisor::Tuning;
use cbr::simulation::{DAY, Handover, Hpa, HpaSettings, Policy, Reading, Score, geometric_mean};

use crate::baselines::Verdict;
use crate::headline::means;
use crate::report::{by_trial, each, over_limit, percent, ratio, table, whole};
use crate::trial::{SCORED_FROM, Trial};

/// Prints one row of geometric means for each variant.
fn compare(title: &str, variants: &[(&str, Vec<&Verdict>)]) {
    let row = |(name, verdicts): &(&str, Vec<&Verdict>)| {
        let mean = |of: fn(&Score) -> f64| geometric_mean(verdicts.iter().map(|verdict| of(&verdict.score).max(1e-6)));
        let own = [whole(mean(|score| score.replica_hours)), percent(mean(Score::violation_share))];
        [&[name.to_string()][..], &own, &means(verdicts).map(ratio)].concat()
    };
    table(title, "advisor|hours|over|waste|violations|events", variants.iter().map(row));
}

/// An HPA runs the first three days, and the advisor then takes over, having looked on or not.
pub fn from_an_hpa(trials: &[Trial]) {
    let verdicts = each(trials, |trial| {
        let mut scenario = trial.scenario();
        scenario.scored.end = SCORED_FROM + DAY;
        // A team would lower the target of a service that never reaches 70%.
        let hpa = || Hpa::new(HpaSettings::stock((0.7 * trial.model.saturated_cpu.0.min(100.0)) as u32));
        let at = scenario.demand.time_of(SCORED_FROM);
        let (mut newcomer, mut predecessor) = (trial.advisor(), hpa());
        let mut from_nothing = |reading: &Reading| {
            if reading.seconds < at.as_duration().as_secs_f64() {
                predecessor.decide(reading)
            } else {
                newcomer.decide(reading)
            }
        };
        [
            scenario.score(&mut Handover::new(hpa(), trial.advisor(), at)),
            scenario.score(&mut from_nothing),
            scenario.score(&mut trial.advisor()),
        ]
        .map(|score| Verdict::of(&scenario, score))
    });
    let header = "looked on: hours|over|waste|empty store: hours|over|waste|in control: hours|over|waste";
    by_trial("Day 4, after three days under an HPA", header, trials, &verdicts, |verdicts| {
        let cells = |it: &Verdict| [whole(it.score.replica_hours), over_limit(&it.score), ratio(it.waste_ratio())];
        verdicts.iter().flat_map(cells).collect()
    });
    let names = ["looked on for three days", "empty store", "in control for three days"];
    let variant = |(index, name)| (name, verdicts.iter().map(|verdicts| &verdicts[index]).collect());
    compare("Day 4, geometric means", &names.into_iter().enumerate().map(variant).collect::<Vec<_>>());
}

pub fn ablations(trials: &[Trial]) {
    let all = Tuning::default;
    let tunings = [
        ("whole", all()),
        ("without fitted weights", Tuning { fit_weights: false, ..all() }),
        ("without the outlook", Tuning { outlook: false, ..all() }),
        ("without learnt capacity", Tuning { capacity: false, ..all() }),
    ];
    let verdicts = each(trials, |trial| {
        let scenario = trial.scenario();
        tunings.clone().map(|(_, tuning)| {
            let score = if tuning == all() { trial.advised() } else { scenario.score(&mut trial.advisor_with(tuning)) };
            Verdict::of(&scenario, score)
        })
    });
    let header = tunings.each_ref().map(|(name, _)| *name).join("|");
    by_trial("Waste without each part", &header, trials, &verdicts, |verdicts| {
        verdicts.iter().map(|verdict| ratio(verdict.waste_ratio())).collect()
    });
    let variant =
        |(index, (name, _)): (usize, &(&'static str, _))| (*name, verdicts.iter().map(|all| &all[index]).collect());
    compare("Without each part, geometric means", &tunings.iter().enumerate().map(variant).collect::<Vec<_>>());
}
