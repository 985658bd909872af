//! The cycle on an open store: retrieve, advise, retain.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::prune::redundant;
use super::wire::{Carried, Found};
use super::{Result, Retrieval, starter_cases};
use crate::advice::Advice;
use crate::advisor::{Advisor, Memory};
use crate::case::Case;
use crate::similarity::{self, CLOSE, CaseBase, Precedent, Weights};
use crate::situation::{Situation, WorkloadId};
use crate::store::{LOG_ENTRIES, Latest, LogEntry, Store, hash_workload};

/// A save rewrites some kilobytes for each workload, so a larger fleet is saved less often.
pub(super) const SAVE_EVERY: Duration = Duration::from_secs(1);
const PAUSE_PER_WORKLOAD: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// A replay is saved after this many turns at the latest, which bounds what waits in memory.
const MAX_UNSAVED_TURNS: usize = 50_000;

/// A commit takes several times its size in memory, so the changes of a fleet go in parts.
const MAX_UNCOMMITTED_BYTES: usize = 4 << 20;

/// Past this many workloads, those that were idle since the last save leave memory.
const MAX_TRACKED: usize = 4096;

/// A workload as the loop holds it between saves.
#[derive(Default)]
struct Tracked {
    memory: Memory,
    /// Present while the store lags behind.
    latest: Option<Latest>,
    unlogged: VecDeque<LogEntry>,
}

impl Tracked {
    fn record(&mut self, latest: Latest) {
        if self.unlogged.len() >= LOG_ENTRIES {
            self.unlogged.pop_front();
        }
        self.unlogged.push_back(LogEntry::of(&latest.situation, &latest.advice));
        self.latest = Some(latest);
    }
}

/// An advisor with its open store. Every request, from this process or another, runs here in turn.
pub(super) struct Engine {
    pub advisor: Advisor,
    pub store: Store,
    retrieval: Retrieval,
    starter: Option<CaseBase>,
    tracked: HashMap<WorkloadId, Tracked>,
    last_save: Instant,
    unsaved_turns: usize,
}

impl Engine {
    pub fn new(store: Store, advisor: Advisor, retrieval: Retrieval) -> Self {
        let (tracked, last_save) = (HashMap::new(), Instant::now());
        Self { advisor, store, retrieval, starter: None, tracked, last_save, unsaved_turns: 0 }
    }

    fn precedents(
        &mut self,
        situation: &Situation,
        weights: &Weights,
        starter: bool,
        count: usize,
    ) -> Result<Vec<Precedent>> {
        let own = self.store.nearest(situation, weights, count)?;
        // Starter cases yield once the user has enough close ones.
        if !starter || own.len() == count && own.last().is_none_or(|farthest| farthest.osim <= CLOSE) {
            return Ok(own);
        }
        let base = self.starter.get_or_insert_with(|| {
            let mut base = CaseBase::new(self.retrieval.taxonomies.clone());
            for case in starter_cases() {
                base.insert(Arc::clone(case));
            }
            base
        });
        Ok(similarity::nearest(own, base.retrieve(situation, weights, count), count))
    }

    pub fn find_nearest(
        &mut self,
        situation: &Situation,
        weights: &Weights,
        starter: bool,
        count: usize,
    ) -> Result<Vec<Found>> {
        Ok(self.precedents(situation, weights, starter, count)?.into_iter().map(Found).collect())
    }

    pub fn find_memory(&mut self, workload: &WorkloadId) -> Result<Carried> {
        let tracked = self.tracked.get(workload).map(|tracked| Ok(tracked.memory.clone()));
        Ok(Carried(tracked.unwrap_or_else(|| self.store.memory(workload))?))
    }

    pub fn step(&mut self, situation: &Situation) -> Result<Advice> {
        self.save_if_due()?;
        let Retrieval { weights, starter, .. } = self.retrieval;
        let precedents = self.precedents(situation, &weights, starter, self.advisor.precedents_wanted())?;
        let workload = situation.workload_id();
        let tracked = track(&mut self.tracked, &self.store, &workload)?;
        let (advice, changes) = self.advisor.step(&mut tracked.memory, situation, &precedents)?;
        tracked.record(Latest { situation: situation.clone(), advice: advice.clone() });
        self.unsaved_turns += 1;
        if !changes.cases.is_empty() {
            self.retain(&workload, &changes.cases).inspect_err(|_| self.roll_back())?;
        }
        Ok(advice)
    }

    fn retain(&mut self, workload: &WorkloadId, cases: &[Case]) -> Result<()> {
        self.store.add_learnt(cases)?;
        let (budget, workload) = (self.advisor.tuning().case_budget, hash_workload(workload));
        let catalogue = self.store.catalogue()?;
        if catalogue.count_learnt(workload) > budget {
            // Making room for many cases at once spares ranking them all for each one.
            let surplus = redundant(catalogue.learnt(workload), budget - budget / 8);
            self.store.remove(surplus)?;
        }
        Ok(())
    }

    pub fn amend(&mut self, advice: &Advice) -> Result<()> {
        let workload = advice.workload_id();
        if let Some(Latest { situation, .. }) = self.latest(&workload)? {
            track(&mut self.tracked, &self.store, &workload)?.record(Latest { situation, advice: advice.clone() });
        }
        Ok(())
    }

    pub fn latest(&mut self, workload: &WorkloadId) -> Result<Option<Latest>> {
        match self.tracked.get(workload).and_then(|tracked| tracked.latest.clone()) {
            None => Ok(self.store.latest(workload)?),
            unsaved => Ok(unsaved),
        }
    }

    pub fn fleet(&mut self) -> Result<Vec<Latest>> {
        self.write_back()?;
        Ok(self.store.fleet()?)
    }

    pub fn log(&mut self, workload: &WorkloadId, newest: usize) -> Result<Vec<LogEntry>> {
        self.write_back()?;
        Ok(self.store.log(workload, newest)?)
    }

    /// Hands the store what the loop has learnt and advised.
    fn write_back(&mut self) -> Result<()> {
        for (workload, tracked) in &mut self.tracked {
            if let Some(latest) = tracked.latest.take() {
                self.store.put_memory(workload, &mut tracked.memory);
                self.store.put_latest(workload, &latest);
                self.store.extend_log(workload, std::mem::take(&mut tracked.unlogged))?;
                commit_if_large(&mut self.store)?;
            }
        }
        Ok(())
    }

    pub fn save(&mut self) -> Result<()> {
        if self.tracked.len() > MAX_TRACKED {
            self.tracked.retain(|_, tracked| tracked.latest.is_some());
        }
        self.write_back()?;
        self.store.commit()?;
        (self.last_save, self.unsaved_turns) = (Instant::now(), 0);
        Ok(())
    }

    pub fn save_if_due(&mut self) -> Result<()> {
        let pause = (PAUSE_PER_WORKLOAD * self.tracked.len() as u32).clamp(SAVE_EVERY, LONGEST_PAUSE);
        let is_due = self.unsaved_turns >= MAX_UNSAVED_TURNS || self.last_save.elapsed() >= pause;
        if self.store.folder().is_none() {
            Ok(())
        } else if is_due {
            self.save()
        } else {
            commit_if_large(&mut self.store)
        }
    }

    /// Makes a change whole and durable, or not at all.
    pub fn transact<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.save()?;
        let changed = change(self).and_then(|result| Ok(self.store.commit().map(|()| result)?));
        changed.inspect_err(|_| self.roll_back())
    }

    fn roll_back(&mut self) {
        self.store.roll_back();
        self.tracked.clear();
    }

    /// Changes a workload's memory within [`Self::transact`]. The loop reads it afresh at its next
    /// turn, so it can never write an older state over the change.
    pub fn revise(&mut self, workload: &WorkloadId, change: impl FnOnce(&Advisor, &mut Memory)) -> Result<()> {
        let mut memory = self.untrack(workload).map_or_else(|| self.store.memory(workload), Ok)?;
        change(&self.advisor, &mut memory);
        self.store.put_memory(workload, &mut memory);
        Ok(())
    }

    pub fn untrack(&mut self, workload: &WorkloadId) -> Option<Memory> {
        self.tracked.remove(workload).map(|tracked| tracked.memory)
    }
}

fn commit_if_large(store: &mut Store) -> Result<()> {
    if store.folder().is_some() && store.uncommitted_bytes() > MAX_UNCOMMITTED_BYTES {
        store.commit()?;
    }
    Ok(())
}

fn track<'a>(
    all: &'a mut HashMap<WorkloadId, Tracked>,
    store: &Store,
    workload: &WorkloadId,
) -> Result<&'a mut Tracked> {
    if !all.contains_key(workload) {
        all.insert(workload.clone(), Tracked { memory: store.memory(workload)?, ..Tracked::default() });
    }
    Ok(all.get_mut(workload).expect("it was inserted above"))
}

impl Drop for Engine {
    fn drop(&mut self) {
        if self.store.folder().is_some() && !std::thread::panicking() {
            // Whoever needs to know has called `save`.
            let _ = self.save();
        }
    }
}
