//! Every case's row, in memory. It is read only by the commands that need it: `retrieve` does not.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Store;
use super::blocks::{BLOCK_CASES, CaseKey, place};
use super::codec::decode;
use super::error::Result;
use super::key::Kind;
use super::row::{Arrival, IdHash, Row, WorkloadHash, hash_id};

/// The rows of a store.
#[derive(Debug, Default)]
pub struct Catalogue {
    blocks: BTreeMap<u64, Box<[(CaseKey, Row)]>>,
    /// Made when the first case is added.
    census: Option<Census>,
}

#[derive(Debug, Default)]
struct Census {
    ids: HashSet<IdHash>,
    /// The keys of each workload's learnt cases, in rising order.
    learnt: HashMap<WorkloadHash, Vec<CaseKey>>,
}

impl Census {
    fn enter(&mut self, key: CaseKey, row: &Row) -> bool {
        let is_new = self.ids.insert(row.id);
        if is_new && row.arrival == Arrival::Learnt {
            self.learnt.entry(row.workload).or_default().push(key);
        }
        is_new
    }
}

fn keyed(number: u64, rows: &[Option<Row>]) -> Box<[(CaseKey, Row)]> {
    let mut keyed = Vec::with_capacity(rows.iter().flatten().count());
    keyed.extend((number * BLOCK_CASES..).zip(rows).filter_map(|(key, row)| Some((key, (*row)?))));
    keyed.into()
}

impl Catalogue {
    /// Every row, oldest arrival first.
    pub fn rows(&self) -> impl Iterator<Item = &(CaseKey, Row)> {
        self.blocks.values().flatten()
    }

    /// The key of the case with `id`.
    pub fn find(&self, id: &str) -> Option<CaseKey> {
        let id = hash_id(id);
        self.rows().find(|(_, row)| row.id == id).map(|(key, _)| *key)
    }

    /// Whether a case with this row's id is stored.
    pub fn knows(&mut self, row: &Row) -> bool {
        self.census().ids.contains(&row.id)
    }

    /// How many of a workload's cases were learnt.
    pub fn count_learnt(&mut self, workload: WorkloadHash) -> usize {
        self.census().learnt.get(&workload).map_or(0, Vec::len)
    }

    /// The rows of a workload's learnt cases.
    pub fn learnt(&mut self, workload: WorkloadHash) -> Vec<(CaseKey, Row)> {
        let keys = self.census().learnt.get(&workload).cloned().unwrap_or_default();
        let row_of = |key| self.blocks.get(&place(key).0)?.iter().find(|(other, _)| *other == key).copied();
        keys.into_iter().filter_map(row_of).collect()
    }

    fn census(&mut self) -> &mut Census {
        self.census.get_or_insert_with(|| {
            let mut census = Census::default();
            census.ids.reserve(self.blocks.values().map(|rows| rows.len()).sum());
            for (key, row) in self.blocks.values().flatten() {
                census.enter(*key, row);
            }
            census
        })
    }

    pub(super) fn expect_ids(&mut self, more: usize) {
        self.census().ids.reserve(more);
    }

    /// Takes the id of a case about to be added, unless it is taken.
    pub(super) fn claim(&mut self, key: CaseKey, row: &Row) -> bool {
        self.census().enter(key, row)
    }

    /// Gives back the id of a case about to be removed.
    pub(super) fn release(&mut self, key: CaseKey, row: &Row) {
        let Some(census) = &mut self.census else { return };
        census.ids.remove(&row.id);
        if let Some(keys) = census.learnt.get_mut(&row.workload)
            && let Ok(at) = keys.binary_search(&key)
        {
            keys.remove(at);
        }
    }

    pub(super) fn set_block(&mut self, number: u64, rows: &[Option<Row>]) {
        if rows.is_empty() {
            self.blocks.remove(&number);
        } else {
            self.blocks.insert(number, keyed(number, rows));
        }
    }
}

impl Store {
    /// The rows, read at first use.
    pub fn catalogue(&mut self) -> Result<&mut Catalogue> {
        let catalogue = match self.catalogue.take() {
            Some(catalogue) => catalogue,
            None if self.count() == 0 => Catalogue::default(),
            None => {
                let blocks = self.numbered(Kind::Rows, 0).collect::<Result<Vec<_>>>()?.into_par_iter();
                let blocks = blocks.map(|(number, bytes)| Ok((number, keyed(number, &decode::<Vec<_>>(&bytes)?))));
                Catalogue { blocks: blocks.collect::<Result<_>>()?, census: None }
            }
        };
        Ok(self.catalogue.insert(catalogue))
    }
}
