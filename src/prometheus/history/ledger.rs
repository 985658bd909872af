//! How far each workload has been learnt, so that an interrupted or repeated `learn` fetches only the rest.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Period;

const FILE_NAME: &str = "prometheus-progress.jsonl";

/// One workload was learnt from `from` to `to`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Entry {
    /// A hash of the workload, the server and the settings: with another SLA, nothing has been learnt yet.
    key: u64,
    from: Timestamp,
    to: Timestamp,
}

/// A file beside the store. Losing it, or a line of it, only costs a fetch.
#[derive(Debug)]
pub struct Ledger {
    path: PathBuf,
    entries: HashMap<u64, Entry>,
}

impl Ledger {
    /// Reads the ledger of the store in `dir`. The last line about a workload counts.
    pub fn open(dir: &Path) -> Self {
        let path = dir.join(FILE_NAME);
        let lines = fs::read(&path).unwrap_or_default();
        let entries = lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
        Self { entries: entries.map(|entry| (entry.key, entry)).collect(), path }
    }

    /// Forgets all progress, so that everything is fetched again.
    pub fn restarted(self) -> Self {
        Self { entries: HashMap::new(), ..self }
    }

    /// The part of `period` that is still to be learnt.
    pub(super) fn remainder(&self, key: u64, period: Period) -> Option<Period> {
        match self.entries.get(&key).filter(|entry| entry.from <= period.start()) {
            Some(entry) => period.after(entry.to),
            None => Some(period),
        }
    }

    /// Records that the time from `from` to `to` has now been learnt.
    pub(super) fn record(&mut self, key: u64, from: Timestamp, to: Timestamp) -> io::Result<()> {
        let mut entry = Entry { key, from, to };
        if let Some(known) = self.entries.get(&key).filter(|known| known.from <= entry.to && entry.from <= known.to) {
            (entry.from, entry.to) = (entry.from.min(known.from), entry.to.max(known.to));
        }
        self.entries.insert(key, entry);
        // The line break comes first, to end a line that a kill has torn.
        let line = format!("\n{}", serde_json::to_string(&entry)?);
        File::options().create(true).append(true).open(&self.path)?.write_all(line.as_bytes())
    }

    /// Rewrites the file with one line for each workload.
    pub(super) fn compact(&self) -> io::Result<()> {
        let lines = self.entries.values().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        if lines.is_empty() { Ok(()) } else { fs::write(&self.path, lines.join("\n")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Seconds;

    fn minutes(from: i64, to: i64) -> Period {
        let at = |minute| Timestamp::from_second(minute * 60).unwrap();
        Period::new(at(from), at(to), Seconds(60.0)).unwrap()
    }

    #[test]
    fn only_what_follows_the_learnt_period_is_left_even_after_a_torn_line() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(FILE_NAME), "{\"key\":1,\"fr").unwrap();
        Ledger::open(dir.path()).record(1, minutes(10, 20).start(), minutes(10, 20).end()).unwrap();
        let ledger = Ledger::open(dir.path());
        assert_eq!(ledger.remainder(1, minutes(12, 20)), None);
        assert_eq!(ledger.remainder(1, minutes(12, 30)), Some(minutes(20, 30)));
        assert_eq!(ledger.remainder(1, minutes(0, 30)), Some(minutes(0, 30)));
        assert_eq!(ledger.remainder(2, minutes(12, 20)), Some(minutes(12, 20)));
    }
}
