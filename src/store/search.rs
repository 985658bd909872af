//! The retrieval index of a store. It is derived: it catches up with the cases before each search,
//! and is rebuilt whenever its file is missing, damaged or made with other taxonomies.

use std::ops::Range;
use std::path::PathBuf;
use std::{fs, mem};

use rayon::prelude::*;

use super::Store;
use super::blocks::{CaseKey, Manifest, occupied, place};
use super::codec::decode;
use super::error::{Error, Result};
use super::folder::{create_private, entries};
use super::key::Kind;
use super::table::Value;
use crate::similarity::{Features, Hit, Index, Precedent, Stamp, Weights};
use crate::situation::Situation;

/// How many blocks are decoded side by side.
const PARALLEL_BLOCKS: usize = 256;

/// How many changes a new process may have to catch up with, at a few microseconds each.
const TOLERATED_CHANGES: usize = 1024;

/// The index, and what it has yet to take in.
#[derive(Default)]
pub(super) struct Search {
    /// The index with the cases that it covers; absent until first needed.
    index: Option<(Index, Manifest)>,
    /// The index was built from the cases and is in no file yet.
    is_rebuilt: bool,
    /// The features of the newest cases, which came with them and which no index has taken yet.
    pub fresh: Vec<(CaseKey, Features)>,
}

fn stamp_of(Manifest { identity, next_key, cases, removed }: Manifest) -> Stamp {
    [identity, next_key, cases, removed]
}

impl Store {
    /// The `count` cases nearest to `situation`, nearest first.
    pub fn nearest(&mut self, situation: &Situation, weights: &Weights, count: usize) -> Result<Vec<Precedent>> {
        if self.count() == 0 {
            return Ok(Vec::new());
        }
        let query = Features::of(situation, &self.taxonomies);
        self.search_index(&query, weights, count).or_else(|_| {
            // Whether the index or the cases are at fault, building it again tells.
            self.rebuild_index()?;
            self.search_index(&query, weights, count)
        })
    }

    fn search_index(&mut self, query: &Features, weights: &Weights, count: usize) -> Result<Vec<Precedent>> {
        let hits = self.current_index()?.search(query, weights, count).map_err(Error::damaged)?;
        let measure = |hit: &Hit| {
            let (case, features) = self.found(hit.key)?;
            Ok(Precedent::new(case, &features, query, weights))
        };
        hits.iter().map(measure).collect()
    }

    fn index_file(&self) -> Option<PathBuf> {
        Some(self.folder()?.index().join("index"))
    }

    fn open_index(&self) -> Option<(Index, Manifest)> {
        let (index, [identity, next_key, cases, removed]) = Index::open(&self.index_file()?, &self.taxonomies).ok()?;
        Some((index, Manifest { identity, next_key, cases, removed }))
    }

    fn current_index(&mut self) -> Result<&mut Index> {
        if self.search.index.as_ref().is_none_or(|(_, covered)| *covered != self.manifest) {
            let known = self.search.index.take().or_else(|| self.open_index());
            match known.map(|(index, covered)| self.catch_up(index, covered)).transpose()?.flatten() {
                Some(index) => self.search.index = Some((index, self.manifest)),
                None => self.rebuild_index()?,
            }
        }
        Ok(&mut self.search.index.get_or_insert_default().0)
    }

    /// Applies what changed since `covered`, unless building afresh is the only or the quicker way.
    fn catch_up(&mut self, mut index: Index, covered: Manifest) -> Result<Option<Index>> {
        let now = self.manifest;
        let changes = now.next_key.checked_sub(covered.next_key).zip(now.removed.checked_sub(covered.removed));
        let Some((added, removed)) = changes.filter(|_| covered.identity == now.identity) else { return Ok(None) };
        if added > covered.cases.max(TOLERATED_CHANGES as u64) {
            return Ok(None);
        }
        if removed > 0 {
            let removals: Vec<CaseKey> = self.table.read(&Kind::Removals.alone())?;
            let Some(first) = removals.len().checked_sub(removed as usize) else { return Ok(None) };
            removals[first..].iter().filter(|key| **key < covered.next_key).for_each(|key| index.remove(*key));
        }
        if added > 0 {
            self.features_from(covered.next_key)?.into_iter().for_each(|(key, features)| index.insert(key, features));
        }
        Ok(Some(index).filter(|index| index.len() as u64 == now.cases))
    }

    fn rebuild_index(&mut self) -> Result<()> {
        self.search.index = None;
        let index = Index::build(self.features_from(0)?);
        self.adopt_index(index);
        Ok(())
    }

    pub(super) fn adopt_index(&mut self, index: Index) {
        (self.search.index, self.search.is_rebuilt) = (Some((index, self.manifest)), true);
    }

    /// The features of all cases, if most of them are new and the index must therefore be built afresh.
    pub(super) fn features_to_rebuild(&mut self) -> Option<Vec<(CaseKey, Features)>> {
        let are_most_new = self.search.fresh.len() > TOLERATED_CHANGES.max(self.count() as usize / 2);
        // Damage to an older case is no reason to refuse new ones. A search reports it.
        are_most_new.then(|| self.features_from(0).ok())?
    }

    /// The features of the cases from key `first` on.
    fn features_from(&mut self, first: CaseKey) -> Result<Vec<(CaseKey, Features)>> {
        let mut fresh = mem::take(&mut self.search.fresh);
        fresh.retain(|(key, _)| *key >= first);
        let mut features =
            self.decode_features(first..fresh.first().map_or(self.manifest.next_key, |(key, _)| *key))?;
        if features.is_empty() {
            return Ok(fresh);
        }
        features.append(&mut fresh);
        Ok(features)
    }

    fn decode_features(&self, keys: Range<CaseKey>) -> Result<Vec<(CaseKey, Features)>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let taxonomies = &self.taxonomies;
        let of_block = |(number, block): &(u64, Value)| -> Result<Vec<_>> {
            let cases = occupied(*number, block)?.filter(|(key, _)| keys.contains(key));
            cases.map(|(key, bytes)| Ok((key, Features::of_case(&decode(bytes)?, taxonomies)))).collect()
        };
        let mut features = Vec::with_capacity(self.count().min(keys.end - keys.start) as usize);
        let is_past = |(number, _): &(u64, Value)| *number > place(keys.end).0;
        let mut blocks = self
            .numbered(Kind::Block, place(keys.start).0)
            .take_while(|block| !block.as_ref().is_ok_and(is_past))
            .fuse();
        loop {
            match &blocks.by_ref().take(PARALLEL_BLOCKS).collect::<Result<Vec<_>>>()?[..] {
                [] => return Ok(features),
                // A few cases are not worth waking other threads for.
                [block] => features.extend(of_block(block)?),
                many => {
                    features.extend(many.par_iter().map(of_block).collect::<Result<Vec<_>>>()?.into_iter().flatten());
                }
            }
        }
    }

    /// Writes the index file once it lags by more than one in `share` cases. All must be committed.
    pub(super) fn save_index(&mut self, share: usize) -> Result<()> {
        let Some(file) = self.index_file() else { return Ok(()) };
        let (stamp, taxonomies) = (stamp_of(self.manifest), self.taxonomies.clone());
        let index = self.current_index()?;
        let lags = index.unsaved() > TOLERATED_CHANGES.max(index.len() / share);
        if !lags && !mem::take(&mut self.search.is_rebuilt) {
            return Ok(());
        }
        let folder = file.with_file_name("");
        create_private(&folder)?;
        // A kill may have left a half-written file.
        entries(&folder).filter(|other| *other != file).for_each(|other| drop(fs::remove_file(other)));
        self.search.is_rebuilt = false;
        self.current_index()?.save(&file, stamp, &taxonomies).map_err(|error| Error::io("write", &file, error))
    }

    /// Whether the index in memory has been used, and so may be ahead of its file.
    pub(super) fn has_searched(&self) -> bool {
        self.search.index.is_some()
    }

    /// Checks the whole index, and says whether it had to be built again.
    pub(super) fn mend_index(&mut self) -> Result<bool> {
        if self.current_index()?.verify().is_err() {
            self.rebuild_index()?;
        }
        Ok(self.search.is_rebuilt)
    }
}
