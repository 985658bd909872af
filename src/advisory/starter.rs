//! The simulated cases that are built into the program.

use std::sync::{Arc, LazyLock};

use crate::case::Case;

/// The starter cases. They are never stored, so they cannot be exported, pruned or forgotten.
pub fn starter_cases() -> &'static [Arc<Case>] {
    static CASES: LazyLock<Vec<Arc<Case>>> = LazyLock::new(|| {
        let lines = include_str!("../../casebase/starter.jsonl").lines();
        lines.map(|line| serde_json::from_str(line).expect("the starter cases are generated and tested")).collect()
    });
    &CASES
}
