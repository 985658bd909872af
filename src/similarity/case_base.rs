//! Cases and their index, held in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{Features, Index, Metric, Precedent, Weights};
use crate::case::Case;
use crate::situation::Situation;
use crate::taxonomy::Taxonomies;

/// A case base without files, for simulations and the starter cases.
#[derive(Debug, Default)]
pub struct CaseBase {
    taxonomies: Taxonomies,
    index: Index,
    cases: BTreeMap<u64, (Arc<Case>, Features)>,
    keys: HashMap<String, u64>,
    next_key: u64,
}

impl CaseBase {
    /// An empty case base.
    pub fn new(taxonomies: Taxonomies) -> Self {
        Self { taxonomies, ..Self::default() }
    }

    /// Adds a case and returns true, unless its id is known.
    pub fn insert(&mut self, case: impl Into<Arc<Case>>) -> bool {
        let case = case.into();
        if self.keys.contains_key(&case.id) {
            return false;
        }
        let (key, features) = (self.next_key, Features::of_case(&case, &self.taxonomies));
        self.next_key += 1;
        self.index.insert(key, features);
        self.keys.insert(case.id.clone(), key);
        self.cases.insert(key, (case, features));
        true
    }

    /// Removes a case and returns true, unless its id is unknown.
    pub fn remove(&mut self, id: &str) -> bool {
        let Some(key) = self.keys.remove(id) else { return false };
        self.index.remove(key);
        self.cases.remove(&key);
        true
    }

    /// Every case, in the order of insertion.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = &Arc<Case>> {
        self.cases.values().map(|(case, _)| case)
    }

    /// How many cases there are.
    pub fn len(&self) -> usize {
        self.cases.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    /// The `count` nearest cases. Among equals the later comes first.
    pub fn retrieve(&self, situation: &Situation, weights: &Weights, count: usize) -> Vec<Precedent> {
        let query = Features::of(situation, &self.taxonomies);
        let metric = Metric::new(&query, weights);
        let hits = self.index.search(&query, weights, count).expect("only an index in a file can be damaged");
        let found = hits.iter().map(|hit| &self.cases[&hit.key]);
        found.map(|(case, features)| Precedent::measured(Arc::clone(case), features, &metric)).collect()
    }
}
