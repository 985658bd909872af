//! Which cases to drop when a workload has more than its budget.
//!
//! Cases that tell the same story (outcome, direction, load, and load per replica) form a group.
//! The groups take turns to keep their newest case, so a rare one is kept whole while a crowded
//! one is thinned out. Groups of failures get several turns to one.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::situation::SlaState;
use crate::store::Row;

/// How many failed cases of a group are kept for each healthy one of another.
const FAILURE_TURNS: usize = 4;

/// Loads per replica are told apart from about 9% on, and total loads from about 40%.
const PRESSURE_STEPS_PER_DOUBLING: f32 = 8.0;
const LOAD_STEPS_PER_DOUBLING: f32 = 2.0;

fn group(row: &Row) -> (Option<u8>, i8, i32, i32) {
    let replicas = row.to.max(1) as f32;
    let pressure = if row.load.is_nan() { row.cpu } else { row.load / replicas };
    let step = |amount: f32, per_doubling: f32| (amount.max(0.01).log2() * per_doubling).floor() as i32;
    (
        row.outcome.map(|state| state as u8),
        row.to.cmp(&row.from) as i8,
        step(pressure, PRESSURE_STEPS_PER_DOUBLING),
        step(pressure * replicas, LOAD_STEPS_PER_DOUBLING),
    )
}

/// The items to drop so that `budget` remain. The choice depends on the rows alone, not on their
/// order, so offering the dropped ones again drops them again.
pub fn redundant<T>(mut cases: Vec<(T, Row)>, budget: usize) -> Vec<T> {
    if cases.len() <= budget {
        return Vec::new();
    }
    cases.sort_unstable_by_key(|(_, row)| Reverse((row.second, row.id)));
    let mut newer = HashMap::new();
    let turn_of = |(item, row): (T, Row)| {
        let rank: &mut usize = newer.entry(group(&row)).or_default();
        *rank += 1;
        (*rank * if row.outcome == Some(SlaState::Red) { 1 } else { FAILURE_TURNS }, item)
    };
    let mut turns: Vec<_> = cases.into_iter().map(turn_of).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().skip(budget).map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::case::Case;
    use crate::store::Arrival;

    fn row(second: usize, load: f32, outcome: SlaState) -> (usize, Row) {
        let base = Row::of(&Case { id: second.to_string(), ..Case::default() }, Arrival::Learnt);
        (second, Row { second: second as i64, load, from: 4, to: 4, outcome: Some(outcome), ..base })
    }

    #[test]
    fn the_rare_and_the_failed_outlast_newer_routine() {
        let mut rows = vec![row(0, 5000.0, SlaState::Green)];
        rows.extend((1..9).map(|second| row(second, 100.0, SlaState::Red)));
        rows.extend((9..500).map(|second| row(second, 100.0, SlaState::Green)));
        let mut dropped = redundant(rows, 12);
        dropped.sort_unstable();
        assert_eq!(dropped, (9..497).collect::<Vec<_>>());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn the_budget_is_met_whatever_the_order(loads in prop::collection::vec((1_f32..900.0, any::<bool>()), 0..80), budget in 0..40_usize) {
            let state = |failed| if failed { SlaState::Red } else { SlaState::Green };
            let mut rows: Vec<_> = loads.iter().enumerate().map(|(at, (load, red))| row(at, *load, state(*red))).collect();
            let dropped = redundant(rows.clone(), budget);
            prop_assert_eq!(rows.len() - dropped.len(), budget.min(rows.len()));
            rows.reverse();
            prop_assert_eq!(redundant(rows, budget), dropped);
        }
    }
}
