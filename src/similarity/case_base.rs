//! Cases and their index, held in memory.

use std::sync::Arc;

use super::{Features, Index, Metric, Precedent, Weights};
use crate::case::Case;
use crate::situation::Situation;
use crate::taxonomy::Taxonomies;

/// A case base without files, for the starter cases.
#[derive(Debug, Default)]
pub struct CaseBase {
    taxonomies: Taxonomies,
    index: Index,
    /// Each at the place of its key.
    cases: Vec<(Arc<Case>, Features)>,
}

impl CaseBase {
    /// An empty case base.
    pub fn new(taxonomies: Taxonomies) -> Self {
        Self { taxonomies, ..Self::default() }
    }

    /// Adds a case.
    pub fn insert(&mut self, case: impl Into<Arc<Case>>) {
        let case = case.into();
        let features = Features::of_case(&case, &self.taxonomies);
        self.index.insert(self.cases.len() as u64, features);
        self.cases.push((case, features));
    }

    /// The `count` nearest cases. Among equals the later comes first.
    pub fn retrieve(&self, situation: &Situation, weights: &Weights, count: usize) -> Vec<Precedent> {
        let query = Features::of(situation, &self.taxonomies);
        let metric = Metric::new(&query, weights);
        let hits = self.index.search(&query, weights, count).expect("only an index in a file can be damaged");
        let found = hits.iter().map(|hit| &self.cases[hit.key as usize]);
        found.map(|(case, features)| Precedent::measured(Arc::clone(case), features, &metric)).collect()
    }
}
