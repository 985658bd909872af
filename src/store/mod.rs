//! The case base and each workload's memory, on disk or in memory.
//!
//! From the bottom up: `database` tames sled, `disk` adds checksums and commits, and `table` lays
//! uncommitted changes over it. The other modules each keep one kind of record in that table.
//! Commands reach a store through [`crate::advisory::Advisory`].

mod batch;
mod blocks;
mod catalogue;
mod codec;
mod database;
mod disk;
mod error;
mod folder;
mod found;
mod frame;
mod key;
mod layout;
mod listing;
mod log;
mod rescue;
mod row;
mod salvage;
mod search;
mod segments;
mod table;
#[cfg(test)]
mod tests;
mod verify;
mod workloads;

use std::thread;

pub(crate) use batch::Packed;
pub use batch::{Batch, RUN_CASES, Run};
pub use blocks::CaseKey;
pub use catalogue::Catalogue;
pub(crate) use error::During;
pub use error::{Error, Result};
pub(crate) use folder::create_private;
pub use folder::{Folder, Lock};
pub use listing::{Filter, Listing, Order, Page, Stats, Tally, WorkloadTally};
pub use log::{LOG_ENTRIES, LogEntry};
pub use row::{Arrival, IdHash, Row, WorkloadHash, hash_workload};
pub use salvage::salvage;
pub use verify::Verdict;
pub use workloads::Latest;

use self::blocks::Manifest;
use self::disk::Disk;
use self::found::Found;
use self::key::Kind;
use self::search::Search;
use self::table::Table;
use crate::similarity::Index;
use crate::taxonomy::Taxonomies;

/// The format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// Cases, memories and advice logs. Changes show at once, and last from the next [`Store::commit`].
pub struct Store {
    table: Table,
    manifest: Manifest,
    /// The manifest as the disk has it.
    committed: Manifest,
    catalogue: Option<Catalogue>,
    search: Search,
    found: Found,
    taxonomies: Taxonomies,
    /// Cases were committed since the store was opened.
    has_changed: bool,
}

impl Store {
    /// An empty store that uses no files.
    pub fn in_memory(taxonomies: Taxonomies) -> Self {
        Self::over(Table::default(), Manifest::default(), taxonomies)
    }

    /// Opens the store in a locked folder, or creates it.
    pub fn open(lock: Lock, taxonomies: Taxonomies) -> Result<Self> {
        let table = Table::on(Disk::open(lock)?);
        let mut manifest: Manifest = table.read(&Kind::Manifest.alone())?;
        if manifest.next_key == 0 {
            manifest.identity = rand::random();
        }
        let mut store = Self::over(table, manifest, taxonomies);
        let beyond = |disk: &Disk| disk.first_from(&Kind::Block.numbered(manifest.blocks()), &Kind::Block.alone());
        if store.table.disk.as_ref().is_some_and(|disk| beyond(disk).is_ok_and(|block| block.is_some())) {
            // An interrupted import left these. Salvage could not tell them from the next commit's blocks.
            let _ = store.compact();
        }
        Ok(store)
    }

    fn over(table: Table, manifest: Manifest, taxonomies: Taxonomies) -> Self {
        let (catalogue, search, found) = (None, Search::default(), Found::default());
        Self { table, manifest, committed: manifest, catalogue, search, found, taxonomies, has_changed: false }
    }

    /// Its folder, unless it is in memory.
    pub fn folder(&self) -> Option<&Folder> {
        self.table.disk.as_ref().map(Disk::folder)
    }

    /// The memory that changes take until the next commit.
    pub fn uncommitted_bytes(&self) -> usize {
        self.table.changed_bytes
    }

    /// Makes every change durable in one step, or none of them.
    pub fn commit(&mut self) -> Result<()> {
        let cases_changed = self.manifest != self.committed;
        if cases_changed {
            self.table.write(&Kind::Manifest.alone(), &self.manifest);
        }
        let features = self.features_to_rebuild();
        let (committed, index) = thread::scope(|scope| {
            // Writing uses one core and waits for the disk, which leaves room for the index.
            let indexer = features.map(|features| scope.spawn(|| Index::build(features)));
            let committed = self.table.commit(|key| self.committed.ends_before(key));
            (committed, indexer.map(|indexer| indexer.join().expect("building an index does not panic")))
        });
        committed?;
        if let Some(index) = index {
            self.adopt_index(index);
        }
        self.committed = self.manifest;
        self.has_changed |= cases_changed;
        if self.table.disk.as_ref().is_some_and(Disk::is_bloated) {
            // The commit stands whatever happens here, and the next one tries again.
            let _ = self.compact();
        }
        if self.has_searched() {
            // The index is derived, so failing to save it costs only time.
            let _ = self.save_index(8);
        }
        Ok(())
    }

    /// Undoes the changes since the last commit, in a store on disk.
    pub fn roll_back(&mut self) {
        if self.folder().is_some() {
            self.table.roll_back();
            (self.manifest, self.catalogue, self.search) = (self.committed, None, Search::default());
            // The keys that were rolled back will be given to other cases.
            self.found = Found::default();
        }
    }

    /// Gives back the disk space of all that was removed or replaced.
    pub fn compact(&mut self) -> Result<()> {
        // Two open databases are the peak of a loop's memory, and the rows are soon read again.
        self.catalogue = None;
        self.table.disk.as_mut().map_or(Ok(()), |disk| disk.compact(|key| self.committed.ends_before(key)))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if thread::panicking() {
            return;
        }
        // The command that made the work does it, so that the next `retrieve` starts at once.
        self.catalogue = None;
        if self.manifest == self.committed && (self.has_changed || self.has_searched()) {
            let _ = self.save_index(256);
        }
        if let Some(disk) = &mut self.table.disk {
            let _ = disk.settle(|key| self.committed.ends_before(key));
        }
    }
}
