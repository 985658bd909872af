//! Cases in their stored form, on their way into or out of a store.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::codec::{decode, encode};
use super::error::Result;
use super::row::{Arrival, Row};
use crate::case::Case;

/// Bytes that cross the local channel as text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Packed(pub Vec<u8>);

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

/// Encoded cases. They take a fifth of the memory of decoded ones.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    pub(super) cases: Vec<Packed>,
    /// The rows of all cases, or none where the batch was read back or has crossed the channel.
    #[serde(skip)]
    rows: Vec<Row>,
}

impl Batch {
    pub(super) fn of_encoded<'a>(cases: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self { cases: cases.into_iter().map(|bytes| Packed(bytes.to_vec())).collect(), rows: Vec::new() }
    }

    /// Adds a case.
    pub fn push(&mut self, case: &Case) {
        let mut bytes = encode(case);
        bytes.shrink_to_fit();
        self.cases.push(Packed(bytes));
        self.rows.push(Row::of(case, Arrival::Imported));
    }

    /// Adds the cases of `other`.
    pub fn append(&mut self, mut other: Self) {
        self.cases.append(&mut other.cases);
        self.rows.append(&mut other.rows);
    }

    /// How many cases it holds.
    pub fn len(&self) -> usize {
        self.cases.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    /// Decodes the cases at `places`.
    pub fn cases(&self, places: std::ops::Range<usize>) -> impl Iterator<Item = Result<Case>> {
        self.cases[places].iter().map(|packed| decode(&packed.0))
    }

    /// Each encoded case with its row.
    pub(super) fn into_entries(mut self, arrival: Arrival) -> Result<impl Iterator<Item = (Row, Vec<u8>)>> {
        if self.rows.len() != self.cases.len() {
            self.rows = self.cases(0..self.len()).map(|case| Ok(Row::of(&case?, arrival))).collect::<Result<_>>()?;
        }
        Ok(self.rows.into_iter().zip(self.cases).map(move |(row, packed)| (Row { arrival, ..row }, packed.0)))
    }
}

impl<'a> FromIterator<&'a Case> for Batch {
    fn from_iter<I: IntoIterator<Item = &'a Case>>(cases: I) -> Self {
        let mut batch = Self::default();
        cases.into_iter().for_each(|case| batch.push(case));
        batch
    }
}
