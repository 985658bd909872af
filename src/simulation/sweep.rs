//! The search for the HPA's best settings in hindsight.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Frontier, Hpa, HpaSettings, Plant, Scenario, Score};

/// The downscale windows that are tried, in minutes.
const WINDOWS: [u32; 11] = [1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60];

/// The highest CPU target that is tried. Above a service's saturation, the HPA stays at its minimum.
const HIGHEST_TARGET: u32 = 400;

/// The HPA that reaches a violation share most cheaply.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Tuned {
    /// The cheapest settings that reach the share.
    pub settings: HpaSettings,
    /// Their run.
    pub score: Score,
    /// The least cost at exactly that share, interpolated between neighbouring targets. It is at most the run's.
    pub replica_hours: f64,
}

/// The HPA's runs on one scenario, each made once. Searches use every core.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(HpaSettings, Score)>", into = "Vec<(HpaSettings, Score)>")]
pub struct HpaSweep(BTreeMap<HpaSettings, Score>);

impl From<Vec<(HpaSettings, Score)>> for HpaSweep {
    fn from(runs: Vec<(HpaSettings, Score)>) -> Self {
        Self(runs.into_iter().collect())
    }
}

impl From<HpaSweep> for Vec<(HpaSettings, Score)> {
    fn from(sweep: HpaSweep) -> Self {
        sweep.runs().collect()
    }
}

impl HpaSweep {
    /// Every run so far.
    pub fn runs(&self) -> impl Iterator<Item = (HpaSettings, Score)> {
        self.0.iter().map(|(settings, score)| (*settings, *score))
    }

    /// The HPA with only its target changed, from 1% to where it never leaves its minimum.
    pub fn stock<P: Plant>(&mut self, scenario: &Scenario<P>) -> Frontier {
        let sparse = (50..100).step_by(2).chain((100..200).step_by(5)).chain((200..=HIGHEST_TARGET).step_by(20));
        let targets: Vec<_> = (1..50).chain(sparse).map(HpaSettings::stock).collect();
        let mut scores = Vec::new();
        for batch in targets.chunks(8) {
            scores.par_extend(batch.par_iter().map(|settings| self.score(scenario, *settings)));
            self.0.extend(targets.iter().copied().zip(scores.iter().copied()));
            if matches!(scores[..], [.., a, b] if a == b && b.replica_hours < scores[0].replica_hours && b.scale_events == 0.0)
            {
                break;
            }
        }
        Frontier::new(scores)
    }

    /// The best of every whole target, eleven windows from 1 to 60 minutes, and minimums about 15% apart.
    /// It is `None` if even the most replicas have more than `share` of requests over the limit.
    pub fn tuned<P: Plant>(&mut self, scenario: &Scenario<P>, share: f64) -> Option<Tuned> {
        let (lowest, highest) = scenario.bounds();
        let fixed_at_most = HpaSettings { target: HIGHEST_TARGET, window: Some(60), min: highest };
        let ceiling = self.score(scenario, fixed_at_most);
        self.0.insert(fixed_at_most, ceiling);
        if ceiling.violation_share() > share {
            return None;
        }
        let known = scenario.demand.rates.iter().take(scenario.scored.end).skip(scenario.scored.start);
        let hours_per_replica = known.filter(|rate| !rate.is_nan()).count() as f64 * super::STEP.0 / 3600.0;
        let mut least_hours = ceiling.replica_hours;
        let mut guesses = [50; WINDOWS.len()];
        let mut min = lowest;
        while min < highest && f64::from(min) * hours_per_replica < least_hours {
            let search = |(minutes, guess): (&u32, &mut u32)| {
                let start = HpaSettings { target: *guess, window: Some(minutes * 60), min };
                let runs = self.search_target(scenario, start, share, least_hours);
                *guess = runs.last().map_or(*guess, |(settings, _)| settings.target);
                runs
            };
            let families: Vec<_> = WINDOWS.par_iter().zip(&mut guesses).map(search).collect();
            for runs in families {
                let reached = Frontier::new(runs.iter().map(|(_, score)| *score)).at_share(share);
                least_hours = reached.map_or(least_hours, |score| score.replica_hours.min(least_hours));
                self.0.extend(runs);
            }
            min += (min * 3 / 20).max(1);
        }
        let reaching = self.runs().filter(|(_, score)| score.violation_share() <= share);
        let (settings, score) = reaching.min_by(|a, b| a.1.replica_hours.total_cmp(&b.1.replica_hours))?;
        Some(Tuned { settings, score, replica_hours: least_hours.min(score.replica_hours) })
    }

    /// Finds the neighbouring targets between which violations pass `share`: it gallops, then bisects.
    /// It gives up once a run that misses the share already costs `hours_to_beat`, as lower targets cost more.
    fn search_target<P: Plant>(
        &self,
        scenario: &Scenario<P>,
        mut settings: HpaSettings,
        share: f64,
        hours_to_beat: f64,
    ) -> Vec<(HpaSettings, Score)> {
        let (mut reaches, mut misses, mut stride) = (0, HIGHEST_TARGET + 1, 1);
        let mut runs = Vec::new();
        while reaches + 1 < misses {
            let score = self.score(scenario, settings);
            runs.push((settings, score));
            if score.violation_share() <= share {
                reaches = settings.target;
                settings.target = (reaches + stride).min(reaches.midpoint(misses));
            } else if score.replica_hours < hours_to_beat {
                misses = settings.target;
                settings.target = misses.saturating_sub(stride).max(reaches.midpoint(misses));
            } else {
                break;
            }
            stride *= 2;
        }
        runs
    }

    fn score<P: Plant>(&self, scenario: &Scenario<P>, settings: HpaSettings) -> Score {
        self.0.get(&settings).copied().unwrap_or_else(|| scenario.score(&mut Hpa::new(settings)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::{Clairvoyant, Demand, Model, Service};
    use crate::units::Amount;

    /// A day's load in 36 minutes.
    fn scenario() -> Scenario<Service> {
        let mut demand = Demand::synthetic(1, 3);
        demand.rates = demand.rates.into_iter().step_by(40).collect();
        Model { mean_replicas: Amount(3.0), ..Model::default() }.scenario(&demand, 3)
    }

    #[test]
    fn the_search_finds_what_trying_the_whole_grid_finds() {
        let scenario = scenario();
        let (lowest, highest) = scenario.bounds();
        let mut scores = Vec::new();
        for (minutes, min) in
            WINDOWS.into_iter().flat_map(|minutes| (lowest..=highest.min(8)).map(move |min| (minutes, min)))
        {
            let run = |target| scenario.score(&mut Hpa::new(HpaSettings { target, window: Some(minutes * 60), min }));
            scores.extend((20..=100).map(run));
        }
        for share in [0.002, 0.01, 0.05] {
            let reaching = scores.iter().filter(|score| score.violation_share() <= share);
            let best = reaching.map(|score| score.replica_hours).fold(f64::INFINITY, f64::min);
            let tuned = HpaSweep::default().tuned(&scenario, share).unwrap();
            assert!(tuned.score.violation_share() <= share);
            assert!(best.is_finite() && tuned.replica_hours <= best * 1.01, "{share}: {tuned:?} against {best}");
        }
    }

    #[test]
    fn knowing_the_future_beats_tuning_and_tuning_beats_the_stock_hpa() {
        let (scenario, mut sweep) = (scenario(), HpaSweep::default());
        let stock = sweep.stock(&scenario).at_share(0.01).unwrap().replica_hours;
        let tuned = sweep.tuned(&scenario, 0.01).unwrap().replica_hours;
        let clairvoyant = Clairvoyant::frontier(&scenario).at_share(0.01).unwrap().replica_hours;
        assert!(clairvoyant < tuned && tuned < stock, "{clairvoyant} {tuned} {stock}");
        assert_eq!(sweep.tuned(&scenario, 1e-15), None);
    }
}
