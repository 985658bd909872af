//! The simulated cases that are built into the program.

use std::sync::{Arc, LazyLock};
use std::thread;

use crate::case::Case;
use crate::taxonomy::Taxonomies;

static CASES: LazyLock<Vec<Arc<Case>>> = LazyLock::new(|| {
    let lines = include_str!("../../casebase/starter.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).expect("the starter cases are generated and tested")).collect()
});

/// The starter cases. They are never stored, so they cannot be exported, pruned or forgotten.
pub fn starter_cases() -> &'static [Arc<Case>] {
    &CASES
}

/// Parses them, and the taxonomy of their nodes, while the caller waits for a store to open.
pub(super) fn prepare_meanwhile(taxonomies: &Taxonomies) {
    if LazyLock::get(&CASES).is_none() {
        let taxonomies = taxonomies.clone();
        thread::spawn(move || taxonomies.node(&CASES[0].situation.node));
    }
}
