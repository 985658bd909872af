//! Comparing policies at equal violations or at equal cost.

use super::Score;

/// The smallest violation share that counts, so that over-provisioning earns nothing.
const SMALLEST_SHARE: f64 = 0.001;

/// A violation share as comparisons count it: never under 0.1%.
pub fn counted_share(share: f64) -> f64 {
    share.max(SMALLEST_SHARE)
}

/// Replica-hours above the clairvoyant's, plus 1% of the clairvoyant's so that ratios stay stable.
pub fn waste(replica_hours: f64, clairvoyant_hours: f64) -> f64 {
    (replica_hours - clairvoyant_hours).max(0.0) + 0.01 * clairvoyant_hours
}

/// The geometric mean; NaN of nothing.
pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value.ln(), count + 1.0));
    f64::exp(sum / count)
}

/// The runs of a sweep that no other beats on both cost and violations, joined by lines.
///
/// Between two runs, replica-hours are linear in the logarithm of the violation share.
#[derive(Debug, Clone, PartialEq, Default, serde::Serialize, serde::Deserialize)]
pub struct Frontier(Vec<Score>);

/// Keeps the logarithm of a run without violations finite.
fn log_share(score: &Score) -> f64 {
    score.violation_share().max(1e-9).ln()
}

impl Frontier {
    /// The frontier of runs of one scenario.
    pub fn new(scores: impl IntoIterator<Item = Score>) -> Self {
        let mut scores: Vec<_> = scores.into_iter().collect();
        scores.sort_by(|a, b| a.replica_hours.total_cmp(&b.replica_hours).then(a.violations.total_cmp(&b.violations)));
        scores.dedup_by(|dearer, kept| log_share(dearer) >= log_share(kept));
        Self(scores)
    }

    /// Its runs, cheapest first.
    pub fn points(&self) -> &[Score] {
        &self.0
    }

    /// The cheapest way to have at most `share` of requests over the limit; `None` if no run does that well.
    pub fn at_share(&self, share: f64) -> Option<Score> {
        let index = self.0.iter().position(|score| score.violation_share() <= share)?;
        Some(if index == 0 { self.0[0] } else { self.between(index, log_share, share.ln()) })
    }

    /// The fewest violations for at most `replica_hours`; `None` if no run is that cheap.
    pub fn at_hours(&self, replica_hours: f64) -> Option<Score> {
        match self.0.iter().position(|score| score.replica_hours > replica_hours) {
            Some(0) => None,
            Some(index) => Some(self.between(index, |score| score.replica_hours, replica_hours)),
            None => self.0.last().copied(),
        }
    }

    /// The point before run `index` at which `axis` has `value`.
    fn between(&self, index: usize, axis: fn(&Score) -> f64, value: f64) -> Score {
        let (cheap, dear) = (&self.0[index - 1], &self.0[index]);
        let part = ((value - axis(cheap)) / (axis(dear) - axis(cheap))).clamp(0.0, 1.0);
        let mix = |of: fn(&Score) -> f64| of(cheap) + part * (of(dear) - of(cheap));
        Score {
            replica_hours: mix(|score| score.replica_hours),
            requests: cheap.requests,
            violations: cheap.requests * mix(log_share).exp(),
            scale_events: mix(|score| score.scale_events),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frontier() -> Frontier {
        let score =
            |(replica_hours, violations)| Score { replica_hours, requests: 1000.0, violations, scale_events: 0.0 };
        Frontier::new([(200.0, 1.0), (150.0, 120.0), (100.0, 100.0), (300.0, 1.0)].map(score))
    }

    #[test]
    fn beaten_runs_are_dropped_and_the_rest_joined_on_a_log_scale() {
        assert_eq!(frontier().points().len(), 2);
        assert!((frontier().at_share(0.01).unwrap().replica_hours - 150.0).abs() < 1e-9);
        assert!((frontier().at_hours(150.0).unwrap().violation_share() - 0.01).abs() < 1e-12);
    }

    #[test]
    fn nothing_is_extrapolated() {
        assert_eq!((frontier().at_share(0.0005), frontier().at_hours(99.0)), (None, None));
        assert_eq!(frontier().at_share(0.5), frontier().points().first().copied());
        assert_eq!(frontier().at_hours(900.0), frontier().points().last().copied());
    }

    #[test]
    fn waste_is_never_below_one_percent_of_the_clairvoyant() {
        assert_eq!([waste(90.0, 100.0), waste(130.0, 100.0)].map(f64::to_bits), [1.0, 31.0].map(f64::to_bits));
        assert!((geometric_mean([0.5, 8.0]) - 2.0).abs() < 1e-12);
    }
}
