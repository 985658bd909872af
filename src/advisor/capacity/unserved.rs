//! The breaks at total loads that no count has ever served. Together they can show that replicas
//! do not help, where no single incident does.

use bincode::{Decode, Encode};
use ordered_float::OrderedFloat;

use super::{Cell, Evidence, Sample};
use crate::advisor::incident::Ceiling;

/// A load is unserved from this many times the highest that held.
const MARGIN: f64 = 1.1;
/// How many of the evidence's steps of load per replica make one here.
const COARSENESS: i16 = 6;
const MOST_CELLS: usize = 32;

#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
pub struct Unserved {
    cells: Vec<Cell>,
}

impl Unserved {
    /// Takes a break whose load is the highest that may still show in the metrics.
    pub fn add(&mut self, sample: &Sample, minutes: f32, evidence: &Evidence) {
        let lowest = MARGIN * evidence.highest_load_held();
        self.cells.retain(|cell| cell.load() > lowest);
        if sample.load <= lowest {
            return;
        }
        let mut cell = Cell::of(sample, minutes);
        cell.key.1 = cell.key.1.div_euclid(COARSENESS);
        match self.cells.iter_mut().find(|known| known.key == cell.key) {
            Some(known) => known.merge(&cell),
            None => self.cells.push(cell),
        }
        if self.cells.len() > MOST_CELLS {
            self.cells.remove(0);
        }
    }

    /// Two breaks, of which the second had far more replicas, each with a load that replicas do
    /// carry, and was no better.
    pub fn ceiling(&self, evidence: &Evidence) -> Option<Ceiling> {
        let lowest = MARGIN * evidence.highest_load_held();
        let breaks = self.cells.iter().filter(|cell| cell.load() > lowest && cell.minutes >= 1.0);
        let tight = breaks.clone().max_by_key(|cell| OrderedFloat(cell.level))?;
        let roomy =
            breaks.filter(|cell| cell.replicas >= 2.0 * tight.replicas).min_by_key(|cell| OrderedFloat(cell.level))?;
        let is_carried = evidence.cells_that(true).any(|held| held.level > roomy.level);
        let is_no_better = roomy.latency? > 0.6 * tight.latency?;
        (is_carried && is_no_better && tight.level - roomy.level > 3.0_f32.ln()).then(|| Ceiling {
            load: lowest,
            shown_up_to: roomy.load(),
            time: i64::from(roomy.hour.max(tight.hour)) * 3600,
            from: tight.replicas.round() as u32,
            to: roomy.replicas.round() as u32,
        })
    }
}
