//! The fleet as it is listed: searched, most urgent first, with a cursor that stays on its workload.

use std::cmp::Reverse;
use std::sync::Arc;

use super::keys::Motion;
use super::snapshot::Snapshot;
use crate::advice::{Advice, Counts, Direction, ReasonCode};
use crate::situation::{SlaState, WorkloadId};
use crate::store::Latest;

/// The cursor moves this far before other sparklines are read.
const STRIDE: usize = 16;

#[derive(Debug, Default)]
pub struct Roster {
    pub search: String,
    pub rows: Vec<Arc<Latest>>,
    pub cursor: usize,
    /// Until the user has chosen, the cursor stays on the most urgent workload.
    chosen: Option<WorkloadId>,
}

/// Harm first, then the risk of it, then blindness, then waste; within each, the largest change by share.
fn urgency(advice: &Advice) -> (u8, u32) {
    let class = match (advice.sla, advice.action) {
        (Some(SlaState::Red), _) => 5,
        (Some(SlaState::Yellow), _) => 4,
        (_, Direction::ScaleUp) => 3,
        _ if advice.has(ReasonCode::NoData) => 2,
        (_, Direction::ScaleDown) => 1,
        (_, Direction::Hold) => 0,
    };
    let Counts { current, recommended, .. } = advice.replicas;
    (class, current.abs_diff(recommended).saturating_mul(100) / current.max(1))
}

impl Roster {
    /// Lists the fleet afresh. Stale advice comes last, whatever it once said.
    pub fn rank(&mut self, data: &Snapshot) {
        let search = self.search.to_lowercase();
        let is_found = |latest: &&Arc<Latest>| {
            search.is_empty() || latest.advice.workload_id().to_string().to_lowercase().contains(&search)
        };
        self.rows = data.workloads().iter().filter(is_found).cloned().collect();
        // Equals keep the store's order, which is by name.
        self.rows.sort_by_cached_key(|latest| {
            (data.staleness(latest.advice.time).is_some(), Reverse(urgency(&latest.advice)))
        });
        let is_chosen = |latest: &Arc<Latest>| {
            let Advice { workload, cluster, .. } = &latest.advice;
            self.chosen.as_ref().is_some_and(|chosen| chosen.name == *workload && chosen.cluster == *cluster)
        };
        self.cursor = self.rows.iter().position(is_chosen).unwrap_or(0);
    }

    pub fn selected(&self) -> Option<&Arc<Latest>> {
        self.rows.get(self.cursor)
    }

    /// The selected workload, and those above and below it.
    pub fn within_a_step(&self) -> &[Arc<Latest>] {
        &self.rows[self.cursor.saturating_sub(1)..self.rows.len().min(self.cursor + 2)]
    }

    /// Keeps the cursor on its workload from now on, wherever that moves in the list.
    pub fn choose(&mut self) {
        self.chosen = self.selected().map(|latest| latest.advice.workload_id());
    }

    pub fn go(&mut self, motion: Motion, page: usize) {
        self.cursor = motion.target(self.cursor, self.rows.len(), page);
        self.choose();
    }

    /// The workloads that a window of `height` rows can show. They change only now and then as the cursor moves.
    pub fn near_cursor(&self, height: usize) -> Vec<WorkloadId> {
        let mark = self.cursor - self.cursor % STRIDE;
        let near = self.rows.iter().take(mark + STRIDE + height).skip(mark.saturating_sub(height));
        let mut workloads: Vec<_> = near.map(|latest| latest.advice.workload_id()).collect();
        workloads.sort_unstable();
        workloads
    }
}
