//! Waste, violations and scale events against the HPA, and the first day.

use cbr::simulation::{DAY, Hpa, HpaSettings, Score, counted_share, geometric_mean};

use crate::baselines::Verdict;
use crate::report::{by_trial, each, over_limit, percent, ratio, table, target, whole};
use crate::trial::Trial;

/// The share of requests that a p99 SLA allows over the limit.
pub const ALLOWANCE: f64 = 0.01;

/// The geometric means of the waste, violation and event ratios.
pub fn means(verdicts: &[&Verdict]) -> [f64; 3] {
    [Verdict::waste_ratio, Verdict::violation_ratio, Verdict::event_ratio]
        .map(|ratio| geometric_mean(verdicts.iter().copied().map(ratio)))
}

pub fn run(trials: &[Trial]) {
    let verdicts = each(trials, |trial| Verdict::of(&trial.scenario(), trial.advised()));
    let header = "hours|over|events|clairvoyant|tuned|tuned HPA|stock over|least over|waste|violations|events";
    by_trial("After day 3 (* held out, ! a sweep ends short of the advisor)", header, trials, &verdicts, |verdict| {
        vec![
            whole(verdict.score.replica_hours),
            over_limit(&verdict.score),
            whole(verdict.score.scale_events),
            whole(verdict.clairvoyant_hours),
            whole(verdict.tuned.replica_hours),
            verdict.tuned.settings.to_string(),
            over_limit(&verdict.stock),
            percent(verdict.least_hpa_share),
            ratio(verdict.waste_ratio()) + if verdict.bracketed { "" } else { "!" },
            ratio(verdict.violation_ratio()),
            ratio(verdict.event_ratio()),
        ]
    });

    let grouped = |group_of: fn(&Trial) -> &str| {
        let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (trial, verdict) in trials.iter().zip(&verdicts) {
            groups.entry(group_of(trial)).or_default().push(verdict);
        }
        groups.into_iter().map(|(name, verdicts)| (name.to_owned(), means(&verdicts))).collect::<Vec<_>>()
    };
    let by_trace = grouped(|trial| &trial.trace);
    let worst_trace = by_trace.iter().map(|(_, [waste, ..])| *waste).fold(0.0, f64::max);
    let by_use = grouped(|trial| if trial.held_out { "held out" } else { "used in tuning" });
    let groups = [by_trace, grouped(|trial| &trial.model.name), by_use].concat();
    let rows = groups.into_iter().map(|(name, means)| [vec![name], means.map(ratio).to_vec()].concat());
    table("Geometric means", "group|waste|violations|events", rows);

    let [waste, violations, events] = means(&verdicts.iter().collect::<Vec<_>>());
    let count = |test: fn(&Verdict) -> bool| verdicts.iter().filter(|verdict| test(verdict)).count() as f64;
    target("waste against the tuned HPA", waste, 0.5);
    target("waste on the worst trace", worst_trace, 1.1);
    target("violations against the stock HPA", violations, 0.5);
    target("scale events against the stock HPA", events, 1.25);
    let needlessly_over = |it: &Verdict| it.least_hpa_share <= ALLOWANCE && it.score.violation_share() > ALLOWANCE;
    target("runs over 1% where an HPA keeps to it", count(needlessly_over), 0.0);
    target("runs that a sweep ends short of", count(|verdict| !verdict.bracketed), 0.0);
}

pub fn first_day(trials: &[Trial]) {
    let scores = each(trials, |trial| {
        let mut scenario = trial.scenario();
        scenario.scored = 0..DAY;
        [scenario.score(&mut trial.advisor()), scenario.score(&mut Hpa::new(HpaSettings::stock(70)))]
    });
    let violations =
        |[cbr, hpa]: &[Score; 2]| counted_share(cbr.violation_share()) / counted_share(hpa.violation_share());
    let hours = |[cbr, hpa]: &[Score; 2]| cbr.replica_hours / hpa.replica_hours;
    let header = "hours|over|HPA hours|HPA over|violations|cost";
    by_trial("Day 1, against an HPA at 70%", header, trials, &scores, |pair| {
        let scores = pair.iter().flat_map(|score| [whole(score.replica_hours), over_limit(score)]);
        scores.chain([violations(pair), hours(pair)].map(ratio)).collect()
    });
    target("day 1 violations", geometric_mean(scores.iter().map(violations)), 1.0);
    target("day 1 replica-hours", geometric_mean(scores.iter().map(hours)), 1.5);
    // An HPA that never sees 70% stays at its minimum, which flatters one ratio and spoils the other.
    let working =
        || trials.iter().zip(&scores).filter(|(trial, _)| trial.model.saturated_cpu.0 > 77.0).map(|(_, pair)| pair);
    if working().next().is_some() {
        target("  violations on models that reach 70% CPU", geometric_mean(working().map(violations)), 1.0);
        target("  replica-hours on those", geometric_mean(working().map(hours)), 1.5);
    }
}
