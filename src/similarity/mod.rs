//! osim, and exact retrieval by it.
//!
//! A situation is reduced to [`Features`]. One definition of the distance, in `metric`, gives the
//! [`Terms`] of one case, the osim of sixteen at once, and the bounds by which the [`Index`] prunes.

mod case_base;
mod features;
mod index;
mod likeness;
mod metric;
#[cfg(test)]
pub(crate) mod tests;
mod weights;

use std::sync::Arc;

pub use self::case_base::CaseBase;
pub use self::features::Features;
pub use self::index::{Hit, Index, IndexError, Stamp};
pub use self::likeness::Likeness;
use self::metric::Metric;
pub use self::weights::{Terms, Weights};
use crate::case::Case;
use crate::situation::Situation;
use crate::taxonomy::Taxonomies;

/// Under the default weights, a case within this osim is a close match.
pub const CLOSE: f64 = 0.1;

/// Under the default weights, a case beyond this osim is distant.
pub const DISTANT: f64 = 0.35;

/// A case, with its distance from the situation that was asked about.
#[derive(Debug, Clone, PartialEq)]
pub struct Precedent {
    /// The case.
    pub case: Arc<Case>,
    /// The sum of the terms; 0 is identical.
    pub osim: f64,
    /// The weighted distances.
    pub terms: Terms,
}

impl Precedent {
    /// Measures `case`, which has `features`, against the situation that `query` describes.
    pub fn new(case: Arc<Case>, features: &Features, query: &Features, weights: &Weights) -> Self {
        Self::measured(case, features, &Metric::new(query, weights))
    }

    fn measured(case: Arc<Case>, features: &Features, metric: &Metric) -> Self {
        // Further digits would only show the noise of single precision.
        let tidy = |distance: f32| (f64::from(distance) * 1e6).round() / 1e6;
        Self { case, osim: tidy(metric.osim(features)), terms: metric.terms(features).map(tidy).into() }
    }
}

/// The `count` nearest of `cases`, found by measuring each. Among equals the later comes first.
///
/// This is what the [`Index`] must equal, and for one query it is quicker than building one.
pub fn plain_scan<'a>(
    cases: impl IntoIterator<Item = &'a Arc<Case>>,
    situation: &Situation,
    weights: &Weights,
    taxonomies: &Taxonomies,
    count: usize,
) -> Vec<Precedent> {
    let metric = Metric::new(&Features::of(situation, taxonomies), weights);
    let measure = |case: &'a Arc<Case>| {
        let features = Features::of_case(case, taxonomies);
        (metric.osim(&features), case, features)
    };
    let mut ranked: Vec<_> = cases.into_iter().map(measure).collect();
    ranked.reverse();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked
        .iter()
        .take(count)
        .map(|(_, case, features)| Precedent::measured(Arc::clone(case), features, &metric))
        .collect()
}

/// The `count` nearest of the user's own and the starter precedents. The user's win ties.
pub fn nearest(mut own: Vec<Precedent>, starter: Vec<Precedent>, count: usize) -> Vec<Precedent> {
    own.extend(starter);
    own.sort_by(|a, b| a.osim.total_cmp(&b.osim));
    own.truncate(count);
    own
}
