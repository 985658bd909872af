//! Cases in their stored form, on their way into or out of a store.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::codec::{decode, encode_onto};
use super::error::Result;
use super::row::{Arrival, Row};
use crate::case::Case;
use crate::similarity::Features;
use crate::taxonomy::Taxonomies;

/// A batch grows by runs of at most this many cases, so that it never moves and is freed as it is stored.
pub const RUN_CASES: usize = 128;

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

/// What the catalogue and the index need of a case.
pub(super) type Summary = (Row, Features);

/// Encoded cases, end to end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    bytes: Packed,
    ends: Vec<usize>,
    /// Of all cases, or none where the run was read back or has crossed the channel.
    #[serde(skip)]
    summaries: Vec<Summary>,
}

impl Run {
    pub(super) fn encoded(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut start = 0;
        // Ends that have crossed the channel are not trusted. An empty case fails to decode.
        self.ends.iter().map(move |end| self.bytes.0.get(std::mem::replace(&mut start, *end)..*end).unwrap_or_default())
    }

    /// Decodes its cases.
    pub fn cases(&self) -> impl Iterator<Item = Result<Case>> {
        self.encoded().map(decode)
    }
}

impl<'a> FromIterator<&'a [u8]> for Run {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(cases: I) -> Self {
        let mut run = Self::default();
        for case in cases {
            run.bytes.0.extend_from_slice(case);
            run.ends.push(run.bytes.0.len());
        }
        run
    }
}

/// Encoded cases. They take a third of the memory of decoded ones.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    runs: Vec<Run>,
    /// What the summaries were made with.
    #[serde(skip)]
    taxonomies: Taxonomies,
}

impl Batch {
    /// An empty batch. A store with the same `taxonomies` need not decode its cases to index them.
    pub fn new(taxonomies: Taxonomies) -> Self {
        Self { runs: Vec::new(), taxonomies }
    }

    /// An empty batch that [`Self::append`] takes as it is.
    pub fn sibling(&self) -> Self {
        Self::new(self.taxonomies.clone())
    }

    /// Adds a case.
    pub fn push(&mut self, case: &Case) {
        if self.runs.last().is_none_or(|run| run.ends.len() >= RUN_CASES) {
            self.runs.push(Run::default());
        }
        let run = self.runs.last_mut().expect("one was pushed above");
        encode_onto(&mut run.bytes.0, case);
        run.ends.push(run.bytes.0.len());
        run.summaries.push(summarize(case, &self.taxonomies));
        if run.ends.len() == RUN_CASES {
            run.bytes.0.shrink_to_fit();
        }
    }

    pub(super) fn push_run(&mut self, run: Run) {
        self.runs.push(run);
    }

    /// Adds the cases of `other`.
    pub fn append(&mut self, other: Self) {
        other.runs_under(&self.taxonomies).for_each(|run| self.push_run(run));
    }

    /// How many cases it holds.
    pub fn len(&self) -> usize {
        self.runs.iter().map(|run| run.ends.len()).sum()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its cases, in parts that can be decoded side by side.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The runs, without summaries that were made under other taxonomies.
    fn runs_under(self, taxonomies: &Taxonomies) -> impl Iterator<Item = Run> + use<> {
        let are_same = self.taxonomies.fingerprint() == taxonomies.fingerprint();
        self.runs.into_iter().map(move |run| if are_same { run } else { Run { summaries: Vec::new(), ..run } })
    }

    /// Each run with the summaries of its cases.
    pub(super) fn summarized(self, taxonomies: Taxonomies) -> impl Iterator<Item = Result<(Vec<Summary>, Run)>> {
        self.runs_under(&taxonomies).map(move |mut run| {
            let mut summaries = std::mem::take(&mut run.summaries);
            if summaries.len() != run.ends.len() {
                summaries = run.cases().map(|case| Ok(summarize(&case?, &taxonomies))).collect::<Result<_>>()?;
            }
            Ok((summaries, run))
        })
    }
}

fn summarize(case: &Case, taxonomies: &Taxonomies) -> Summary {
    (Row::of(case, Arrival::Imported), Features::of_case(case, taxonomies))
}
