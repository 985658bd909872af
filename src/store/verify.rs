//! Finding damage.

use serde::{Deserialize, Serialize};

use super::blocks::slots;
use super::codec::{decode, encode};
use super::error::{Error, Result};
use super::key::Kind;
use super::row::Row;
use super::{LOG_ENTRIES, Store};

/// A store that is damaged throughout need not be described line by line.
const MAX_PROBLEMS: usize = 20;

/// What a check of the whole store found.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Verdict {
    /// The cases that were read and are intact.
    pub cases: u64,
    /// The workloads whose memory is intact.
    pub memories: u64,
    /// The index was missing, outdated or damaged, and has been built again.
    pub index_rebuilt: bool,
    /// The damage; none in a sound store.
    pub problems: Vec<String>,
}

impl Verdict {
    fn note<T>(&mut self, part: impl std::fmt::Display, checked: Result<T>) -> Option<T> {
        let problem = match checked {
            Ok(value) => return Some(value),
            Err(Error::Damaged(what)) => what,
            Err(other) => other.to_string(),
        };
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(format!("{part}: {problem}"));
        }
        None
    }
}

impl Store {
    /// Reads and checks every record.
    pub fn verify(&mut self) -> Verdict {
        let mut verdict = Verdict::default();
        for number in 0..self.manifest.blocks() {
            verdict.cases += verdict.note(format_args!("block {number}"), self.verify_block(number)).unwrap_or(0);
        }
        if verdict.cases != self.count() {
            verdict.problems.push(format!("{} of {} cases can be read", verdict.cases, self.count()));
        }
        for workload in verdict.note("the memories", self.remembered()).unwrap_or_default() {
            verdict.memories += u64::from(verdict.note("a memory", self.memory(&workload)).is_some());
            verdict.note(format_args!("the log of {workload}"), self.log(&workload, LOG_ENTRIES));
        }
        for kind in [Kind::Latest, Kind::Forgotten, Kind::Removals] {
            verdict.note("a record", self.table.scan(&kind.alone()).try_for_each(|record| record.map(drop)));
        }
        if verdict.problems.is_empty() && self.count() > 0 {
            verdict.index_rebuilt = verdict.note("the index", self.mend_index()).unwrap_or(false);
        }
        verdict
    }

    fn verify_block(&self, number: u64) -> Result<u64> {
        let rows: Vec<Option<Row>> = self.table.read(&Kind::Rows.numbered(number))?;
        let block = self.table.get(&Kind::Block.numbered(number))?;
        let cases = block.as_deref().map_or(Ok(Vec::new()), slots)?;
        let mut agrees = cases.len() == rows.len();
        for (bytes, row) in cases.iter().zip(&rows) {
            agrees &= match row {
                // Rows may hold NaN, so their bytes are compared.
                Some(row) => encode(&Row::of(&decode(bytes)?, row.arrival)) == encode(row),
                None => bytes.is_empty(),
            };
        }
        if agrees { Ok(rows.iter().flatten().count() as u64) } else { Err(Error::damaged("its rows do not match")) }
    }
}
