//! Cases in blocks. Sled is slow and large with a record for each case, and quick with one for 64.
//!
//! Each case gets the next key and keeps it. A full block is sealed: a removal empties its slot,
//! and nothing takes its place.

use rayon::prelude::*;

use super::batch::Summary;
use super::codec::{decode, encode, from_bytes, record, to_bytes};
use super::error::{Error, Result};
use super::key::Kind;
use super::row::{Arrival, Row, hash_id};
use super::table::Value;
use super::{Batch, Run, Store};
use crate::case::Case;

/// More would compress better, but reading one case unpacks its whole block.
pub(super) const BLOCK_CASES: u64 = 64;

/// How many runs of a batch become blocks side by side. Each lot takes the memory that the one before has freed.
const PARALLEL_RUNS: usize = 64;

/// The index catches up with at most this many removals, and is rebuilt when it is further behind.
const MAX_REMOVALS: usize = 16_384;

/// A case's place in the store. Later cases have higher keys, and none is used twice.
pub type CaseKey = u64;

/// Which cases exist. Blocks past `next_key` are left from an interrupted import and count for nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Manifest {
    /// Tells this store from any other, so that no foreign index is believed.
    pub identity: u64,
    pub next_key: CaseKey,
    pub cases: u64,
    /// How many cases were ever removed.
    pub removed: u64,
}

record!(Manifest { identity, next_key, cases, removed });

impl Manifest {
    /// How many blocks were ever begun.
    pub fn blocks(self) -> u64 {
        self.next_key.div_ceil(BLOCK_CASES)
    }

    /// Whether `key` is that of a block, or of its rows, past the last one begun.
    pub fn ends_before(self, key: &[u8]) -> bool {
        Kind::Block.number_in(key).or(Kind::Rows.number_in(key)).is_some_and(|number| number >= self.blocks())
    }
}

/// The block and the slot of a key.
pub(super) fn place(key: CaseKey) -> (u64, usize) {
    (key / BLOCK_CASES, (key % BLOCK_CASES) as usize)
}

/// The encoded cases of a block; a removed one is empty.
pub(super) fn slots(block: &[u8]) -> Result<Vec<&[u8]>> {
    from_bytes(block)
}

/// The encoded cases that block `number` still holds.
pub(super) fn occupied(number: u64, block: &[u8]) -> Result<impl Iterator<Item = (CaseKey, &[u8])>> {
    Ok((number * BLOCK_CASES..).zip(slots(block)?).filter(|(_, bytes)| !bytes.is_empty()))
}

/// A place in a block: the row and the bytes of its case, unless it is vacant.
type Slot<'a> = Option<(Row, &'a [u8])>;

/// A block as it is stored, with its rows.
struct Stored {
    block: Vec<u8>,
    rows: Vec<Option<Row>>,
}

impl Stored {
    /// The slots of block `number`; none if the block was emptied, or never begun.
    fn slots(&self, number: u64) -> Result<Vec<Slot<'_>>> {
        let cases = if self.block.is_empty() { Vec::new() } else { slots(&self.block)? };
        if cases.len() != self.rows.len() {
            return Err(Error::damaged(format_args!("block {number} does not match its rows")));
        }
        Ok(self.rows.iter().zip(cases).map(|(row, case)| Some(((*row)?, case))).collect())
    }

    fn of(slots: &[Slot]) -> Self {
        if slots.iter().all(Option::is_none) {
            return Self { block: Vec::new(), rows: Vec::new() };
        }
        let (rows, cases): (Vec<_>, Vec<_>) =
            slots.iter().map(|slot| slot.map_or((None, &[][..]), |(row, case)| (Some(row), case))).unzip();
        Self { block: to_bytes(cases), rows }
    }
}

impl Store {
    /// How many cases there are.
    pub fn count(&self) -> u64 {
        self.manifest.cases
    }

    /// The case with `key`, which must exist.
    pub fn case(&self, key: CaseKey) -> Result<Case> {
        decode(&self.encoded_case(key)?)
    }

    pub(super) fn encoded_case(&self, key: CaseKey) -> Result<Box<[u8]>> {
        let (number, slot) = place(key);
        let missing = || Error::damaged(format_args!("case number {key} is missing"));
        let block = self.table.get(&Kind::Block.numbered(number))?.ok_or_else(missing)?;
        slots(&block)?.get(slot).filter(|bytes| !bytes.is_empty()).map(|bytes| Box::from(*bytes)).ok_or_else(missing)
    }

    /// The records of `kind` for the blocks from number `first` on.
    pub(super) fn numbered(&self, kind: Kind, first: u64) -> impl Iterator<Item = Result<(u64, Value<'_>)>> {
        let records = self.table.scan_from(&kind.alone(), &kind.numbered(first));
        records
            .map(move |record| record.map(|(key, value)| (kind.number_in(&key).unwrap_or(u64::MAX), value)))
            .take_while(|record| !record.as_ref().is_ok_and(|(number, _)| *number >= self.manifest.blocks()))
    }

    /// Adds those of `cases` whose ids are neither stored nor forgotten, and returns how many those were.
    pub fn add_learnt<'a>(&mut self, cases: impl IntoIterator<Item = &'a Case>) -> Result<u64> {
        let mut batch = Batch::new(self.taxonomies.clone());
        cases.into_iter().for_each(|case| batch.push(case));
        self.add(batch, Arrival::Learnt)
    }

    /// Adds the cases whose ids are new, even forgotten ones, and returns how many those were.
    pub fn import(&mut self, batch: Batch) -> Result<u64> {
        self.add(batch, Arrival::Imported)
    }

    fn add(&mut self, batch: Batch, arrival: Arrival) -> Result<u64> {
        let before = self.manifest.cases;
        self.catalogue()?.expect_ids(batch.len());
        self.search.fresh.reserve(batch.len());
        let mut runs = batch.summarized(self.taxonomies.clone()).peekable();
        while runs.peek().is_some() {
            self.add_runs(&runs.by_ref().take(PARALLEL_RUNS).collect::<Result<Vec<_>>>()?, arrival)?;
        }
        Ok(self.manifest.cases - before)
    }

    fn add_runs(&mut self, runs: &[(Vec<Summary>, Run)], arrival: Arrival) -> Result<()> {
        let (number, filled) = place(self.manifest.next_key);
        let last = (filled > 0).then(|| self.stored(number)).transpose()?;
        let mut slots = last.as_ref().map_or(Ok(Vec::new()), |last| last.slots(number))?;
        // A last block that was emptied is gone, with its vacant slots.
        slots.resize(filled, None);
        for ((row, features), case) in runs.iter().flat_map(|(summaries, run)| summaries.iter().zip(run.encoded())) {
            let (key, row) = (self.manifest.next_key, Row { arrival, ..*row });
            if (arrival == Arrival::Learnt && self.is_forgotten(&row)?) || !self.catalogue()?.claim(key, &row) {
                continue;
            }
            slots.push(Some((row, case)));
            self.search.fresh.push((key, *features));
            self.manifest.next_key += 1;
            self.manifest.cases += 1;
        }
        if slots.len() > filled { self.put_blocks(number, &slots) } else { Ok(()) }
    }

    /// Removes the cases with `keys`.
    pub fn remove(&mut self, mut keys: Vec<CaseKey>) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        keys.sort_unstable();
        let mut removals: Vec<CaseKey> = self.table.read(&Kind::Removals.alone())?;
        for in_block in keys.chunk_by(|a, b| place(*a).0 == place(*b).0) {
            let number = place(in_block[0]).0;
            let stored = self.stored(number)?;
            let mut slots = stored.slots(number)?;
            for &key in in_block {
                let Some((row, _)) = slots.get_mut(place(key).1).and_then(Option::take) else { continue };
                self.catalogue()?.release(key, &row);
                self.manifest.cases -= 1;
                self.manifest.removed += 1;
                removals.push(key);
            }
            self.put_blocks(number, &slots)?;
        }
        self.search.fresh.retain(|(key, _)| keys.binary_search(key).is_err());
        removals.drain(..removals.len().saturating_sub(MAX_REMOVALS));
        self.table.write(&Kind::Removals.alone(), &removals);
        Ok(())
    }

    /// Keeps the case with `id` from ever being learnt again.
    pub fn mark_forgotten(&mut self, id: &str) {
        self.table.write(&[&Kind::Forgotten.alone()[..], &hash_id(id)].concat(), &true);
    }

    /// Whether [`Self::mark_forgotten`] was called for this case.
    pub fn is_forgotten(&self, row: &Row) -> Result<bool> {
        self.table.read(&[&Kind::Forgotten.alone()[..], &row.id].concat())
    }

    fn stored(&self, number: u64) -> Result<Stored> {
        let block = self.table.get(&Kind::Block.numbered(number))?.map_or_default(Value::into_owned);
        Ok(Stored { block, rows: self.table.read(&Kind::Rows.numbered(number))? })
    }

    /// Replaces the blocks from number `first` on with `slots`.
    fn put_blocks(&mut self, first: u64, slots: &[Slot]) -> Result<()> {
        let encode_block = |slots: &[Slot]| {
            let stored = Stored::of(slots);
            (if stored.rows.is_empty() { Vec::new() } else { encode(&stored.rows) }, stored)
        };
        let blocks: Vec<_> = slots.par_chunks(BLOCK_CASES as usize).map(encode_block).collect();
        for (number, (encoded_rows, Stored { block, rows })) in (first..).zip(blocks) {
            self.table.put(&Kind::Block.numbered(number), block);
            self.table.put(&Kind::Rows.numbered(number), encoded_rows);
            self.catalogue()?.set_block(number, &rows);
        }
        Ok(())
    }

    /// About `count` encoded cases from `start` on, and where to go on if there may be more.
    pub fn export(&self, start: CaseKey, count: usize) -> Result<(Batch, Option<CaseKey>)> {
        let mut batch = Batch::default();
        for record in self.numbered(Kind::Block, place(start).0) {
            let (number, block) = record?;
            if batch.len() >= count {
                return Ok((batch, Some(number * BLOCK_CASES)));
            }
            batch.push_run(occupied(number, &block)?.map(|(_, bytes)| bytes).collect());
        }
        Ok((batch, None))
    }
}
