//! The exact top-k index.
//!
//! It is a few trees of falling size, of which the first may be a mapped file. New entries wait in
//! loose leaves, become a small tree, and merge into larger ones, so each is rebuilt only a few times.

mod best;
mod block;
mod build;
mod file;
mod search;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::HashSet;
use std::io;
use std::path::Path;

use fearless_simd::{Level, dispatch};

use self::block::{Block, Entry, LANES};
use self::search::Search;
use self::tree::Tree;
use super::{Features, Metric, Weights};
use crate::taxonomy::Taxonomies;

/// Every search scans the loose leaves, so this many become a tree.
const LOOSE_LEAVES: usize = 8;

/// A tree is merged into its successor unless it is more than this many times as large.
const GROWTH: usize = 4;

/// The owner's note of which cases a saved index covers. The index only keeps it.
pub type Stamp = [u64; 4];

/// A case that a search found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// The key under which it was inserted.
    pub key: u64,
    /// Its distance from the query.
    pub osim: f32,
}

/// An index file cannot be used. It is derived from the cases, so building it again mends it.
#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    /// It cannot be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Its bytes are not those that were written.
    #[error("the index is damaged")]
    Damaged,
    /// It was made by another release or under other taxonomies.
    #[error("the index is out of date")]
    Stale,
}

/// Finds the nearest cases under any weights. Keys are unique, and a removed key is never used again.
#[derive(Debug, Default)]
pub struct Index {
    trees: Vec<Tree>,
    loose: Vec<Block>,
    /// Keys that are gone but still lie in a block.
    removed: HashSet<u64>,
    unsaved: usize,
}

impl Index {
    /// Indexes many cases at once, in memory.
    #[allow(clippy::needless_pass_by_value, reason = "the entries are as large as the index, so they are freed here")]
    pub fn build(entries: Vec<(u64, Features)>) -> Self {
        Self { trees: vec![build::build(&entries)], unsaved: entries.len(), ..Self::default() }
    }

    /// Maps a saved index, reading only its header.
    pub fn open(path: &Path, taxonomies: &Taxonomies) -> Result<(Self, Stamp), IndexError> {
        let (tree, stamp) = file::open(path, taxonomies.fingerprint())?;
        Ok((Self { trees: vec![tree], ..Self::default() }, stamp))
    }

    /// Merges everything into one tree, replaces the file at `path` with it, and maps that.
    ///
    /// Only one process at a time may save to a path. After an error the index still holds every case.
    pub fn save(&mut self, path: &Path, stamp: Stamp, taxonomies: &Taxonomies) -> Result<(), IndexError> {
        if self.trees.len() != 1 || !self.loose.is_empty() || !self.removed.is_empty() {
            let mut entries = self.entries(&self.trees)?;
            entries.retain(|(key, _)| !self.removed.contains(key));
            // The old trees go first: with them this would be three times the index in memory.
            self.trees.clear();
            *self = Self::build(entries);
        }
        file::write(path, &self.trees[0], stamp, taxonomies.fingerprint())?;
        (*self, _) = Self::open(path, taxonomies)?;
        Ok(())
    }

    /// Checks every block of a mapped file.
    pub fn verify(&self) -> Result<(), IndexError> {
        self.trees.iter().try_for_each(|tree| (0..tree.block_count()).try_for_each(|at| tree.block(at).map(drop)))
    }

    /// How many cases it holds.
    pub fn len(&self) -> usize {
        let entries = self.trees.iter().map(|tree| tree.len).chain(self.loose.iter().map(Block::len));
        entries.sum::<usize>().saturating_sub(self.removed.len())
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many insertions and removals no file has yet.
    pub fn unsaved(&self) -> usize {
        self.unsaved
    }

    /// Adds a case, in memory.
    pub fn insert(&mut self, key: u64, features: Features) {
        self.unsaved += 1;
        match self.loose.last_mut().filter(|leaf| leaf.len() < LANES) {
            Some(leaf) => leaf.push(&(key, features)),
            None => self.loose.push(Block::of([&(key, features)])),
        }
        if self.loose.get(LOOSE_LEAVES - 1).is_some_and(|leaf| leaf.len() == LANES) {
            self.merge_smallest();
        }
    }

    /// Removes a case that it holds, in memory.
    pub fn remove(&mut self, key: u64) {
        self.unsaved += 1;
        self.removed.insert(key);
    }

    /// The `count` nearest cases, nearest first, and among equals the greater key first.
    ///
    /// It fails only on meeting a damaged block of a mapped file.
    pub fn search(&self, query: &Features, weights: &Weights, count: usize) -> Result<Vec<Hit>, IndexError> {
        self.search_with(Level::new(), query, weights, count)
    }

    fn search_with(
        &self,
        level: Level,
        query: &Features,
        weights: &Weights,
        count: usize,
    ) -> Result<Vec<Hit>, IndexError> {
        let mut search = Search::new(Metric::new(query, weights), &self.removed, count);
        dispatch!(level, simd => search.visit(simd, &self.trees, &self.loose))?;
        Ok(search.hits())
    }

    /// Makes one tree of the loose leaves and the trees in memory that are not much larger.
    fn merge_smallest(&mut self) {
        let (mut kept, mut merged) = (self.trees.len(), LOOSE_LEAVES * LANES);
        while let Some(tree) = self.trees[..kept].last().filter(|tree| !tree.is_mapped() && tree.len <= GROWTH * merged)
        {
            (kept, merged) = (kept - 1, merged + tree.len);
        }
        let mut entries = self.entries(&self.trees[kept..]).expect("only a mapped tree can be damaged");
        entries.retain(|(key, _)| !self.removed.remove(key));
        self.loose.clear();
        self.trees.splice(kept.., [build::build(&entries)]);
    }

    /// The entries of `trees` and of the loose leaves, removed ones included.
    fn entries(&self, trees: &[Tree]) -> Result<Vec<Entry>, IndexError> {
        let mut entries = Vec::new();
        trees.iter().try_for_each(|tree| tree.collect_into(&mut entries))?;
        entries.extend(self.loose.iter().flat_map(Block::entries));
        Ok(entries)
    }
}
