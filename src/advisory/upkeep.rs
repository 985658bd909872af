//! Changing and inspecting the case base on a user's request.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::engine::Engine;
use super::prune::redundant;
use super::{Error, Result, starter_cases};
use crate::advisor::Memory;
use crate::case::Case;
use crate::situation::WorkloadId;
use crate::store::{
    Arrival, Batch, CaseKey, Filter, Listing, Page, Row, Stats, Store, Verdict, WorkloadHash, hash_workload,
};

/// How many cases one request of an export carries.
const EXPORT_CASES: usize = 4096;

/// What a [`crate::advisor::Miner`] made of one workload's history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mined {
    /// The workload.
    pub workload: WorkloadId,
    /// What was learnt.
    #[serde(with = "super::wire::memory")]
    pub memory: Memory,
    /// The cases.
    pub cases: Vec<Case>,
}

/// What became of mined cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Learnt {
    /// Now stored.
    pub added: u64,
    /// Already stored, or forgotten for good.
    pub known: u64,
    /// Left out as redundant, since their workload is at its budget.
    pub pruned: u64,
}

/// What became of imported cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Imported {
    /// Now stored.
    pub added: u64,
    /// Left out, since a case with the same id was there.
    pub known: u64,
}

/// What to forget.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Forget {
    /// A time in one workload's life, for good.
    Period {
        /// The workload.
        workload: WorkloadId,
        /// The first second.
        from: Timestamp,
        /// The last second.
        to: Timestamp,
    },
    /// The cases with these ids, for good.
    Cases(Vec<String>),
    /// All about a workload, which may then be learnt afresh.
    Workload(WorkloadId),
}

/// How to prune.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Pruning {
    /// The cases to consider.
    pub filter: Filter,
    /// How many of them each workload keeps.
    pub budget: usize,
    /// Consider imported cases as well as learnt ones.
    pub imported: bool,
    /// Change nothing.
    pub dry_run: bool,
}

/// What pruning does to one workload.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pruned {
    /// Its name.
    pub workload: String,
    /// Its cluster.
    pub cluster: String,
    /// The cases that go.
    pub dropped: usize,
    /// The cases that stay within the budget.
    pub kept: usize,
    /// The imported cases, which stay beside the budget.
    pub protected: usize,
}

/// A case in competition for a place in its workload's budget.
enum Contender {
    Stored(CaseKey),
    Mined(usize),
}

impl Engine {
    pub(super) fn import(&mut self, batch: Batch) -> Result<Imported> {
        let offered = batch.len() as u64;
        let added = self.transact(|engine| Ok(engine.store.import(batch)?))?;
        Ok(Imported { added, known: offered - added })
    }

    pub(super) fn learn(&mut self, mined: Vec<Mined>) -> Result<Learnt> {
        self.transact(|engine| {
            let mut all_cases = Vec::new();
            for Mined { workload, memory, cases } in mined {
                engine.revise(&workload, |_, known| known.absorb(memory))?;
                all_cases.extend(cases);
            }
            engine.admit(&all_cases)
        })
    }

    /// Stores those of `cases` that earn a place in their workload's budget, and drops those that lose theirs.
    fn admit(&mut self, cases: &[Case]) -> Result<Learnt> {
        let mut contenders: HashMap<WorkloadHash, Vec<_>> = HashMap::new();
        let mut wanted = vec![false; cases.len()];
        let mut ids = HashSet::new();
        for (place, case) in cases.iter().enumerate() {
            let row = Row::of(case, Arrival::Learnt);
            if ids.insert(row.id) && !self.store.catalogue()?.knows(&row) && !self.store.is_forgotten(&row)? {
                contenders.entry(row.workload).or_default().push((Contender::Mined(place), row));
                wanted[place] = true;
            }
        }
        let new = wanted.iter().filter(|wanted| **wanted).count() as u64;
        for (workload, rivals) in &mut contenders {
            let stored = self.store.catalogue()?.learnt(*workload);
            rivals.extend(stored.into_iter().map(|(key, row)| (Contender::Stored(key), row)));
        }
        let (budget, mut displaced) = (self.advisor.tuning().case_budget, Vec::new());
        for loser in contenders.into_values().flat_map(|rivals| redundant(rivals, budget)) {
            match loser {
                Contender::Stored(key) => displaced.push(key),
                Contender::Mined(place) => wanted[place] = false,
            }
        }
        self.store.remove(displaced)?;
        let winners = cases.iter().zip(wanted).filter_map(|(case, wanted)| wanted.then_some(case));
        let added = self.store.add_learnt(winners)?;
        Ok(Learnt { added, known: cases.len() as u64 - new, pruned: new - added })
    }

    pub(super) fn forget(&mut self, what: Forget) -> Result<u64> {
        let forgotten = self.transact(|engine| {
            let before = engine.store.count();
            match what {
                Forget::Period { workload, from, to } => {
                    engine.remove_all(&Filter { from: Some(from), to: Some(to), ..Filter::of(&workload) })?;
                    let remaining = engine.cases_of(&workload)?;
                    let end = to.checked_add(SignedDuration::from_secs(1)).unwrap_or(to);
                    engine.revise(&workload, |advisor, memory| advisor.forget(memory, from..end, &remaining))?;
                }
                Forget::Cases(ids) => engine.forget_cases(&ids)?,
                Forget::Workload(workload) => {
                    engine.remove_all(&Filter::of(&workload))?;
                    engine.untrack(&workload);
                    engine.store.erase_workload(&workload)?;
                }
            }
            Ok(before - engine.store.count())
        })?;
        // Their bytes should leave the files too, but they are forgotten even where there is no room for that.
        let _ = self.store.compact();
        Ok(forgotten)
    }

    fn forget_cases(&mut self, ids: &[String]) -> Result<()> {
        let catalogue = self.store.catalogue()?;
        let keys = ids.iter().map(|id| catalogue.find(id).ok_or_else(|| Error::NoSuchCase(id.clone())));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let workloads = keys.iter().map(|key| Ok(self.store.case(*key)?.situation.workload_id()));
        let workloads = workloads.collect::<Result<BTreeSet<_>>>()?;
        self.store.remove(keys)?;
        for id in ids {
            self.store.mark_forgotten(id);
        }
        for workload in workloads {
            let remaining = self.cases_of(&workload)?;
            self.revise(&workload, |advisor, memory| advisor.relearn(memory, &remaining))?;
        }
        Ok(())
    }

    fn keys(&mut self, filter: &Filter) -> Result<Vec<CaseKey>> {
        Ok(self.store.select(filter)?.map(|(key, _)| *key).collect())
    }

    fn remove_all(&mut self, filter: &Filter) -> Result<()> {
        let keys = self.keys(filter)?;
        Ok(self.store.remove(keys)?)
    }

    fn cases_of(&mut self, workload: &WorkloadId) -> Result<Vec<Case>> {
        self.keys(&Filter::of(workload))?.into_iter().map(|key| Ok(self.store.case(key)?)).collect()
    }

    pub(super) fn prune(&mut self, pruning: &Pruning) -> Result<Vec<Pruned>> {
        let mut by_workload: HashMap<WorkloadHash, Vec<_>> = HashMap::new();
        for (key, row) in self.store.select(&pruning.filter)? {
            by_workload.entry(row.workload).or_default().push((*key, *row));
        }
        let (mut report, mut surplus) = (Vec::new(), Vec::new());
        for workload in self.store.workload_names()?.into_keys() {
            let rows = by_workload.remove(&hash_workload(&workload)).unwrap_or_default();
            if rows.len() > pruning.budget {
                let (open, protected): (Vec<_>, Vec<_>) =
                    rows.into_iter().partition(|(_, row)| pruning.imported || row.arrival == Arrival::Learnt);
                let (kept, protected) = (open.len().min(pruning.budget), protected.len());
                let keys = redundant(open, pruning.budget);
                let WorkloadId { cluster, name } = workload;
                report.push(Pruned { workload: name, cluster, dropped: keys.len(), kept, protected });
                surplus.extend(keys);
            }
        }
        if !pruning.dry_run && !surplus.is_empty() {
            self.transact(|engine| Ok(engine.store.remove(surplus)?))?;
            // The cases are gone whether or not there is room to give their space back now.
            let _ = self.store.compact();
        }
        Ok(report)
    }

    /// The store with the loop's newest cases on the disk, since a case that is shown as stored must survive a kill.
    fn durable(&mut self) -> Result<&mut Store> {
        self.store.commit()?;
        Ok(&mut self.store)
    }

    pub(super) fn case(&mut self, id: &str) -> Result<Option<Arc<Case>>> {
        match self.durable()?.catalogue()?.find(id) {
            Some(key) => Ok(Some(Arc::new(self.store.case(key)?))),
            None => Ok(starter_cases().iter().find(|case| case.id == id).cloned()),
        }
    }

    pub(super) fn list(&mut self, listing: &Listing) -> Result<Page> {
        Ok(self.durable()?.list(listing)?)
    }

    pub(super) fn export(&mut self, start: CaseKey) -> Result<(Batch, Option<CaseKey>)> {
        Ok(self.durable()?.export(start, EXPORT_CASES)?)
    }

    pub(super) fn stats(&mut self) -> Result<Stats> {
        Ok(self.durable()?.stats()?)
    }

    pub(super) fn verify(&mut self) -> Result<Verdict> {
        self.save()?;
        Ok(self.store.verify())
    }
}
