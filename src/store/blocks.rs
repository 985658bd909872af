//! Cases in blocks. Sled is slow and large with a record for each case, and quick with one for 64.
//!
//! Each case gets the next key and keeps it. A full block is sealed: a removal empties its slot,
//! and nothing takes its place.

use sled::IVec;

use super::codec::{decode, from_bytes, record, to_bytes};
use super::error::{Error, Result};
use super::key::Kind;
use super::row::{Arrival, Row, hash_id};
use super::{Batch, Store};
use crate::case::Case;

/// More would compress better, but reading one case unpacks its whole block.
pub(super) const BLOCK_CASES: u64 = 64;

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

/// A block and its rows, while they are changed.
struct Draft {
    number: u64,
    cases: Vec<Vec<u8>>,
    rows: Vec<Option<Row>>,
}

impl Store {
    /// How many cases there are.
    pub fn count(&self) -> u64 {
        self.manifest.cases
    }

    /// The case with `key`, which must exist.
    pub fn case(&self, key: CaseKey) -> Result<Case> {
        let (number, slot) = place(key);
        let missing = || Error::damaged(format_args!("case number {key} is missing"));
        let block = self.table.get(&Kind::Block.numbered(number))?.ok_or_else(missing)?;
        decode(slots(&block)?.get(slot).filter(|bytes| !bytes.is_empty()).ok_or_else(missing)?)
    }

    /// The records of `kind` for the blocks from number `first` on.
    pub(super) fn numbered(&self, kind: Kind, first: u64) -> impl Iterator<Item = Result<(u64, IVec)>> {
        let records = self.table.scan_from(&kind.alone(), &kind.numbered(first));
        records
            .map(move |record| record.map(|(key, value)| (kind.number_in(&key).unwrap_or(u64::MAX), value)))
            .take_while(|record| !record.as_ref().is_ok_and(|(number, _)| *number >= self.manifest.blocks()))
    }

    /// Adds the cases whose ids are new, and returns how many those were. Learning, unlike an import,
    /// leaves out what was forgotten.
    pub fn add(&mut self, batch: Batch, arrival: Arrival) -> Result<u64> {
        let before = self.manifest.cases;
        let mut draft: Option<Draft> = None;
        self.catalogue()?.expect_ids(batch.len());
        for (row, case) in batch.into_entries(arrival)? {
            let key = self.manifest.next_key;
            if (arrival == Arrival::Learnt && self.is_forgotten(&row)?) || !self.catalogue()?.claim(key, &row) {
                continue;
            }
            let (number, slot) = place(key);
            let mut open = match draft.take() {
                Some(open) => open,
                None if slot == 0 => Draft { number, cases: Vec::new(), rows: Vec::new() },
                None => self.draft(number)?,
            };
            // A last block that was emptied is gone, with its vacant slots.
            open.cases.resize(slot, Vec::new());
            open.rows.resize(slot, None);
            open.cases.push(case);
            open.rows.push(Some(row));
            self.manifest.next_key += 1;
            self.manifest.cases += 1;
            if slot + 1 == BLOCK_CASES as usize { self.put_block(open)? } else { draft = Some(open) }
        }
        draft.map_or(Ok(()), |open| self.put_block(open))?;
        Ok(self.manifest.cases - before)
    }

    /// Removes the cases with `keys`.
    pub fn remove(&mut self, mut keys: Vec<CaseKey>) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        keys.sort_unstable();
        let mut removals: Vec<CaseKey> = self.table.read(&Kind::Removals.alone())?;
        for in_block in keys.chunk_by(|a, b| place(*a).0 == place(*b).0) {
            let mut draft = self.draft(place(in_block[0]).0)?;
            for &key in in_block {
                let slot = place(key).1;
                let Some(row) = draft.rows.get_mut(slot).and_then(Option::take) else { continue };
                draft.cases[slot].clear();
                self.catalogue()?.release(key, &row);
                self.manifest.cases -= 1;
                self.manifest.removed += 1;
                removals.push(key);
            }
            self.put_block(draft)?;
        }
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

    fn draft(&self, number: u64) -> Result<Draft> {
        let block = self.table.get(&Kind::Block.numbered(number))?;
        let cases = block.as_deref().map_or(Ok(Vec::new()), slots)?.into_iter().map(<[u8]>::to_vec).collect();
        let draft = Draft { number, cases, rows: self.table.read(&Kind::Rows.numbered(number))? };
        if draft.cases.len() != draft.rows.len() {
            return Err(Error::damaged(format_args!("block {number} does not match its rows")));
        }
        Ok(draft)
    }

    fn put_block(&mut self, Draft { number, cases, mut rows }: Draft) -> Result<()> {
        if rows.iter().any(Option::is_some) {
            self.table.put(&Kind::Block.numbered(number), to_bytes(cases));
            self.table.write(&Kind::Rows.numbered(number), &rows);
        } else {
            self.table.put(&Kind::Block.numbered(number), Vec::new());
            self.table.put(&Kind::Rows.numbered(number), Vec::new());
            rows.clear();
        }
        self.catalogue()?.set_block(number, &rows);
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
            batch.append(Batch::of_encoded(occupied(number, &block)?.map(|(_, bytes)| bytes)));
        }
        Ok((batch, None))
    }
}
