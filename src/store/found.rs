//! The cases that searches found lately. Reading one from its block unpacks the whole block.

use std::mem;
use std::sync::Arc;

use foldhash::HashMap;

use super::Store;
use super::blocks::CaseKey;
use super::codec::decode;
use super::error::Result;
use crate::case::Case;
use crate::similarity::Features;

/// Enough for all the cases of one workload, as in a replay or a backtest.
const DECODED_CASES: usize = 1024;

/// A workload's neighbours change little from one turn to the next, so up to twice this many stay at hand.
const ENCODED_CASES: usize = 16_384;

#[derive(Default)]
pub(super) struct Found {
    decoded: HashMap<CaseKey, (Arc<Case>, Features)>,
    /// A fleet's are kept encoded, which takes a quarter of the memory and one allocation.
    recent: HashMap<CaseKey, Box<[u8]>>,
    earlier: HashMap<CaseKey, Box<[u8]>>,
}

impl Store {
    /// The case with `key`, which must exist, and its features.
    pub(super) fn found(&mut self, key: CaseKey) -> Result<(Arc<Case>, Features)> {
        if let Some(known) = self.found.decoded.get(&key) {
            return Ok(known.clone());
        }
        let case = self.decode_found(key)?;
        let features = Features::of_case(&case, &self.taxonomies);
        if self.found.decoded.len() >= DECODED_CASES {
            self.found.decoded.clear();
        }
        Ok(self.found.decoded.entry(key).or_insert((Arc::new(case), features)).clone())
    }

    fn decode_found(&mut self, key: CaseKey) -> Result<Case> {
        if let Some(bytes) = self.found.recent.get(&key) {
            return decode(bytes);
        }
        let bytes = self.found.earlier.remove(&key).map_or_else(|| self.encoded_case(key), Ok)?;
        if self.found.recent.len() >= ENCODED_CASES {
            self.found.earlier = mem::take(&mut self.found.recent);
        }
        decode(self.found.recent.entry(key).or_insert(bytes))
    }
}
