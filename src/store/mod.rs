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
mod frame;
mod key;
mod layout;
mod listing;
mod log;
mod row;
mod search;
mod table;
mod verify;
mod workloads;

pub use batch::Batch;
pub(crate) use batch::Packed;
pub use blocks::CaseKey;
pub use catalogue::Catalogue;
pub(crate) use error::During;
pub use error::{Error, Result};
pub(crate) use folder::create_private;
pub use folder::{Folder, Lock};
pub use listing::{Filter, Listing, Order, Page, Stats, Tally, WorkloadTally};
pub use log::{LOG_ENTRIES, LogEntry};
pub use row::{Arrival, IdHash, Row, WorkloadHash, hash_workload};
pub use verify::{Verdict, salvage};
pub use workloads::Latest;

use self::blocks::Manifest;
use self::disk::Disk;
use self::key::Kind;
use self::search::Search;
use self::table::Table;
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
        Ok(Self::over(table, manifest, taxonomies))
    }

    fn over(table: Table, manifest: Manifest, taxonomies: Taxonomies) -> Self {
        let (catalogue, search) = (None, Search::default());
        Self { table, manifest, committed: manifest, catalogue, search, taxonomies, has_changed: false }
    }

    /// Its folder, unless it is in memory.
    pub fn folder(&self) -> Option<&Folder> {
        self.table.disk.as_ref().map(Disk::folder)
    }

    /// Makes every change durable in one step, or none of them.
    pub fn commit(&mut self) -> Result<()> {
        let cases_changed = self.manifest != self.committed;
        if cases_changed {
            self.table.write(&Kind::Manifest.alone(), &self.manifest);
        }
        let begun = self.committed.blocks();
        self.table
            .commit(|key| Kind::Block.number_in(key).or(Kind::Rows.number_in(key)).is_some_and(|n| n >= begun))?;
        self.committed = self.manifest;
        self.has_changed |= cases_changed;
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
        }
    }

    /// Gives back the disk space of all that was removed or replaced.
    pub fn compact(&mut self) -> Result<()> {
        self.table.disk.as_mut().map_or(Ok(()), Disk::compact)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // The command that made the work does it, so that the next `retrieve` starts at once.
        if self.manifest == self.committed && (self.has_changed || self.has_searched()) && !std::thread::panicking() {
            self.catalogue = None;
            let _ = self.save_index(256);
        }
    }
}
