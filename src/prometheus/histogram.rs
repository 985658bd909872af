//! Percentiles and violation shares from latency buckets, classic or native.

use super::Missing;
use crate::units::{Seconds, Share};

/// Requests by how long they took. Within a bin they are taken to be spread evenly.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Histogram {
    /// Lower bound, upper bound and count, in rising order, without empty bins.
    bins: Vec<(f64, f64, f64)>,
}

impl Histogram {
    /// From bins in any order. Those with the same bounds add up.
    pub fn from_bins(bins: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let is_sound = |(lower, upper, count): &(f64, f64, f64)| {
            count.is_finite() && *count > 0.0 && lower <= upper && *upper >= 0.0 && *lower < f64::INFINITY
        };
        let mut bins: Vec<_> =
            bins.into_iter().filter(is_sound).map(|(lower, upper, count)| (lower.max(0.0), upper, count)).collect();
        bins.sort_by(|a, b| a.1.total_cmp(&b.1));
        bins.dedup_by(|next, kept| {
            let same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 += if same { next.2 } else { 0.0 };
            same
        });
        Self { bins }
    }

    /// From classic buckets: upper bounds with cumulative counts, in any order.
    ///
    /// A bound may repeat, as when `le="1"` and `le="1.0"` meet. Without `+Inf` the total is unknown.
    pub fn from_cumulative(buckets: &mut [(f64, f64)]) -> Option<Self> {
        buckets.sort_by(|a, b| a.0.total_cmp(&b.0));
        buckets.last().filter(|(bound, _)| *bound == f64::INFINITY)?;
        let (mut lower, mut below) = (0.0, 0.0);
        Some(Self::from_bins(buckets.chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq()).map(|same| {
            let total: f64 = same.iter().map(|(_, count)| count).sum();
            // Rates of equal counters differ in their last digits, and pods may disagree on the bounds.
            let total = if total > below * (1.0 + 1e-9) { total } else { below };
            let bin = (lower, same[0].0, total - below);
            (lower, below) = (same[0].0, total);
            bin
        })))
    }

    /// The requests of both.
    pub fn plus(&self, other: &Self) -> Self {
        Self::from_bins(self.bins.iter().chain(&other.bins).copied())
    }

    fn total(&self) -> Result<f64, Missing> {
        Some(self.bins.iter().map(|bin| bin.2).sum()).filter(|total| *total > 0.0).ok_or(Missing::Idle)
    }

    /// The latency that all but `allowance` of the requests stayed under.
    ///
    /// Past the last bound only "at least that bound" is known, which is an answer if it breaks `limit`.
    pub fn percentile(&self, allowance: Share, limit: f64) -> Result<Seconds, Missing> {
        let mut remaining = self.total()? * allowance.0;
        for &(lower, upper, count) in self.bins.iter().rev() {
            if count <= remaining {
                remaining -= count;
            } else if upper.is_finite() {
                return Ok(Seconds(upper - (upper - lower) * remaining / count));
            } else {
                return if lower >= limit { Ok(Seconds(lower)) } else { Err(Missing::BeyondBuckets(Seconds(lower))) };
            }
        }
        Err(Missing::Idle)
    }

    /// The share of requests that took longer than `limit`.
    pub fn share_over(&self, limit: f64) -> Result<Share, Missing> {
        let mut over = 0.0;
        for &(lower, upper, count) in self.bins.iter().filter(|bin| bin.1 > limit) {
            over += if lower >= limit {
                count
            } else if upper.is_finite() {
                count * (upper - limit) / (upper - lower)
            } else {
                return Err(Missing::BeyondBuckets(Seconds(lower)));
            };
        }
        Ok(Share((over / self.total()?).min(1.0)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const INF: f64 = f64::INFINITY;

    fn classic(buckets: &[(f64, f64)]) -> Histogram {
        Histogram::from_cumulative(&mut buckets.to_vec()).unwrap()
    }

    #[test]
    fn a_percentile_and_a_share_are_interpolated_within_their_bucket() {
        let histogram = classic(&[(INF, 100.0), (0.25, 80.0), (0.5, 100.0), (0.125, 50.0)]);
        assert_eq!(histogram.percentile(Share(0.1), 0.25), Ok(Seconds(0.375)));
        assert_eq!(histogram.share_over(0.25), Ok(Share(0.2)));
        assert_eq!(histogram.share_over(0.375), Ok(Share(0.1)));
    }

    #[test]
    fn no_traffic_has_no_latency() {
        let histogram = classic(&[(0.25, 0.0), (INF, 0.0)]);
        assert_eq!(histogram.percentile(Share(0.01), 0.25), Err(Missing::Idle));
        assert_eq!(histogram.share_over(0.25), Err(Missing::Idle));
    }

    #[test]
    fn the_flat_top_bucket_never_passes_for_green() {
        let histogram = classic(&[(1.0, 50.0), (INF, 100.0)]);
        assert_eq!(histogram.percentile(Share(0.01), 2.0), Err(Missing::BeyondBuckets(Seconds(1.0))));
        assert_eq!(histogram.share_over(2.0), Err(Missing::BeyondBuckets(Seconds(1.0))));
        assert_eq!(histogram.percentile(Share(0.01), 1.0), Ok(Seconds(1.0)));
        assert_eq!(histogram.share_over(1.0), Ok(Share(0.5)));
    }

    #[test]
    fn buckets_without_their_total_say_nothing() {
        assert_eq!(Histogram::from_cumulative(&mut [(0.1, 5.0)]), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn the_share_over_a_percentile_is_its_allowance(
            counts in prop::collection::vec(0.1..100.0f64, 1..12),
            allowance in 0.001..0.9f64,
        ) {
            let bins = counts.iter().enumerate().map(|(index, count)| (index as f64, index as f64 + 1.0, *count));
            let histogram = Histogram::from_bins(bins);
            let latency = histogram.plus(&histogram).percentile(Share(allowance), 1.0).unwrap();
            prop_assert!((histogram.share_over(latency.0).unwrap().0 - allowance).abs() < 1e-9);
        }
    }
}
