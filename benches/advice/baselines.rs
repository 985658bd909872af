//! The HPA's and the clairvoyant's sweeps, kept on disk, and a score judged against them.

use std::path::PathBuf;

use cbr::simulation::{
    Clairvoyant, Frontier, Hpa, HpaSettings, HpaSweep, Scenario, Score, Service, Tuned, counted_share, waste,
};
use serde::{Deserialize, Serialize};

/// Raise this when the search or the prices change. Changes to models, traces and policies show in the key.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Baselines {
    clairvoyant: Frontier,
    stock: Frontier,
    hpa: HpaSweep,
}

/// A score beside the baselines.
pub struct Verdict {
    pub score: Score,
    /// The clairvoyant's replica-hours at the same violation share.
    pub clairvoyant_hours: f64,
    /// The best HPA at the same violation share.
    pub tuned: Tuned,
    /// The stock HPA at the same replica-hours.
    pub stock: Score,
    /// The least violation share of any swept HPA.
    pub least_hpa_share: f64,
    /// Every sweep has runs on both sides of the score.
    pub bracketed: bool,
}

impl Verdict {
    pub fn of(scenario: &Scenario<Service>, score: Score) -> Self {
        let path = cache_path(scenario);
        let cached = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut baselines = cached.unwrap_or_else(|| {
            let mut hpa = HpaSweep::default();
            Baselines { clairvoyant: Clairvoyant::frontier(scenario), stock: hpa.stock(scenario), hpa }
        });
        let verdict = baselines.judge(scenario, score);
        std::fs::write(path, serde_json::to_vec(&baselines).expect("scores are numbers")).expect("target/ is writable");
        verdict
    }

    pub fn waste_ratio(&self) -> f64 {
        waste(self.score.replica_hours, self.clairvoyant_hours)
            / waste(self.tuned.replica_hours, self.clairvoyant_hours)
    }

    pub fn violation_ratio(&self) -> f64 {
        counted_share(self.score.violation_share()) / counted_share(self.stock.violation_share())
    }

    pub fn event_ratio(&self) -> f64 {
        self.score.scale_events.max(1.0) / self.stock.scale_events.max(1.0)
    }
}

impl Baselines {
    fn judge(&mut self, scenario: &Scenario<Service>, score: Score) -> Verdict {
        let share = counted_share(score.violation_share());
        let tuned = self.hpa.tuned(scenario, share).expect("no policy has fewer violations than the most replicas");
        let spans = |frontier: &Frontier, axis: fn(&Score) -> f64, value: f64| {
            let values = || frontier.points().iter().map(axis);
            values().any(|point| point <= value) && values().any(|point| point >= value)
        };
        let every_hpa = Frontier::new(self.hpa.runs().map(|(_, score)| score));
        let safest = |frontier: &Frontier| frontier.points()[frontier.points().len() - 1];
        Verdict {
            score,
            clairvoyant_hours: self.clairvoyant.at_share(share).unwrap_or(safest(&self.clairvoyant)).replica_hours,
            tuned,
            stock: self.stock.at_hours(score.replica_hours).unwrap_or(self.stock.points()[0]),
            least_hpa_share: safest(&every_hpa).violation_share(),
            bracketed: spans(&self.clairvoyant, Score::violation_share, share)
                && spans(&every_hpa, Score::violation_share, share)
                && spans(&self.stock, |score| score.replica_hours, score.replica_hours),
        }
    }
}

/// The key is what three probes score, so it changes with anything that would change a baseline's run.
fn cache_path(scenario: &Scenario<Service>) -> PathBuf {
    let probes = [
        scenario.score(&mut Hpa::new(HpaSettings::stock(30))),
        scenario.score(&mut Hpa::new(HpaSettings { target: 30, window: Some(120), min: 3 })),
        scenario.score(&mut Clairvoyant::new(scenario, 100.0)),
    ];
    let key = xxhash_rust::xxh3::xxh3_64(format!("{VERSION} {:?} {probes:?}", scenario.bounds()).as_bytes());
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("advice-baselines-{key:016x}.json"))
}
