//! Filtering, sorting, paging and counting cases, from their rows.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::blocks::CaseKey;
use super::error::Result;
use super::row::{Arrival, Row, WorkloadHash, hash_workload};
use super::{FORMAT, Store};
use crate::advice::Direction;
use crate::case::{Case, Origin};
use crate::situation::{SlaState, WorkloadId};

/// Which cases are meant. The default is all of them.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Filter {
    /// Of the workload with exactly this name.
    pub workload: Option<String>,
    /// In exactly this cluster.
    pub cluster: Option<String>,
    /// With this text in the workload's name or cluster, in any letter case.
    pub search: Option<String>,
    /// From this second on.
    pub from: Option<Timestamp>,
    /// Up to and including this second.
    pub to: Option<Timestamp>,
    /// With this outcome.
    pub outcome: Option<SlaState>,
    /// With an action in this direction.
    pub action: Option<Direction>,
    /// Of this origin.
    pub origin: Option<Origin>,
}

impl Filter {
    /// The cases of one workload.
    pub fn of(workload: &WorkloadId) -> Self {
        Self { workload: Some(workload.name.clone()), cluster: Some(workload.cluster.clone()), ..Self::default() }
    }

    fn admits_workload(&self, workload: &WorkloadId) -> bool {
        self.workload.as_ref().is_none_or(|name| *name == workload.name)
            && self.cluster.as_ref().is_none_or(|cluster| *cluster == workload.cluster)
            && self
                .search
                .as_ref()
                .is_none_or(|text| workload.to_string().to_lowercase().contains(&text.to_lowercase()))
    }

    fn admits_row(&self, row: &Row) -> bool {
        self.from.is_none_or(|from| row.second >= from.as_second())
            && self.to.is_none_or(|to| row.second != Row::UNDATED && row.second <= to.as_second())
            && self.outcome.is_none_or(|outcome| row.outcome == Some(outcome))
            && self.action.is_none_or(|action| Direction::between(row.from, row.to) == action)
            && self.origin.is_none_or(|origin| row.origin == origin)
    }

    /// Whether `case` is one of those meant.
    pub fn admits(&self, case: &Case) -> bool {
        *self == Self::default()
            || self.admits_workload(&case.situation.workload_id()) && self.admits_row(&Row::of(case, Arrival::Learnt))
    }
}

/// What cases are sorted by. Equal ones follow their time.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Default,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Order {
    /// When it happened.
    #[default]
    Time,
    /// The workload's cluster and name.
    Workload,
    /// The count after the action.
    Replicas,
    /// The request rate.
    Load,
    /// The outcome, from unknown through green to red.
    Outcome,
}

impl Order {
    /// Whether the largest come first unless the order is reversed. Only names are read upwards.
    pub fn descends(self) -> bool {
        self != Self::Workload
    }
}

/// Asks for one page of cases.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Listing {
    /// Which cases.
    pub filter: Filter,
    /// In which order.
    pub order: Order,
    /// Largest or newest first.
    pub descending: bool,
    /// How many to skip.
    pub offset: usize,
    /// How many to give at most.
    pub limit: usize,
}

/// One page of cases.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Page {
    /// How many cases pass the filter.
    pub total: usize,
    /// Those on this page.
    pub cases: Vec<Case>,
}

/// Counts of some cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Tally {
    /// All of them.
    pub cases: u64,
    /// Those that came through `learn` or the loop.
    pub learnt: u64,
    /// Those that came through `import`.
    pub imported: u64,
    /// Those whose outcome was red.
    pub failed: u64,
    /// The time of the oldest.
    pub first: Option<Timestamp>,
    /// The time of the newest.
    pub last: Option<Timestamp>,
}

impl Tally {
    fn count(&mut self, row: &Row) {
        self.cases += 1;
        self.learnt += u64::from(row.arrival == Arrival::Learnt);
        self.imported += u64::from(row.arrival == Arrival::Imported);
        self.failed += u64::from(row.outcome == Some(SlaState::Red));
        if let Ok(time) = Timestamp::from_second(row.second) {
            self.first = Some(self.first.map_or(time, |first| first.min(time)));
            self.last = self.last.max(Some(time));
        }
    }
}

/// The cases of one workload, counted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkloadTally {
    /// Its name.
    pub workload: String,
    /// Its cluster.
    pub cluster: String,
    /// The counts.
    #[serde(flatten)]
    pub tally: Tally,
}

/// What a store holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    /// The store's format.
    pub format: u32,
    /// Its size on disk, index included.
    pub bytes: u64,
    /// All cases.
    #[serde(flatten)]
    pub total: Tally,
    /// Each workload with cases or a memory, by name.
    pub workloads: Vec<WorkloadTally>,
}

impl Store {
    /// The workloads that have cases. Rows hold only hashes, so this reads one case of each.
    pub fn workload_names(&mut self) -> Result<BTreeMap<WorkloadId, WorkloadHash>> {
        let (mut samples, mut previous) = (HashMap::new(), None);
        for (key, row) in self.catalogue()?.rows() {
            if previous.replace(row.workload) != Some(row.workload) {
                samples.entry(row.workload).or_insert(*key);
            }
        }
        let mut samples: Vec<_> = samples.into_iter().map(|(hash, key)| (key, hash)).collect();
        samples.sort_unstable();
        samples.into_iter().map(|(key, hash)| Ok((self.case(key)?.situation.workload_id(), hash))).collect()
    }

    /// The rows that pass `filter`.
    pub fn select<'a>(&'a mut self, filter: &'a Filter) -> Result<impl Iterator<Item = &'a (CaseKey, Row)>> {
        let mut workloads: Option<Vec<_>> = match (&filter.workload, &filter.cluster, &filter.search) {
            (None, None, None) => None,
            (Some(name), Some(cluster), None) => {
                Some(vec![hash_workload(&WorkloadId { cluster: cluster.clone(), name: name.clone() })])
            }
            _ => {
                let names = self.workload_names()?.into_iter();
                Some(names.filter(|(workload, _)| filter.admits_workload(workload)).map(|(_, hash)| hash).collect())
            }
        };
        if let Some(hashes) = &mut workloads {
            hashes.sort_unstable();
        }
        Ok(self.catalogue()?.rows().filter(move |(_, row)| {
            filter.admits_row(row) && workloads.as_ref().is_none_or(|all| all.binary_search(&row.workload).is_ok())
        }))
    }

    /// One page of cases.
    pub fn list(&mut self, Listing { filter, order, descending, offset, limit }: &Listing) -> Result<Page> {
        let names = if *order == Order::Workload { self.workload_names()? } else { BTreeMap::new() };
        let ranks: HashMap<_, u32> = names.into_values().zip(0..).collect();
        let rank = |row: &Row| match order {
            Order::Time => 0,
            Order::Workload => ranks[&row.workload],
            Order::Replicas => row.to,
            // The bits of numbers that are not negative sort as the numbers do.
            Order::Load => row.load.max(0.0).to_bits(),
            Order::Outcome => row.outcome.map_or(0, |state| state as u32 + 1),
        };
        let mut sorted: Vec<_> = self.select(filter)?.map(|(key, row)| (rank(row), row.second, *key)).collect();
        let total = sorted.len();
        let (start, end) = (total.min(*offset), total.min(offset.saturating_add(*limit)));
        let compare = |a: &_, b: &_| if *descending { Ord::cmp(b, a) } else { Ord::cmp(a, b) };
        // Only the page itself needs sorting.
        for (cut, length) in [(end, total), (start, end)] {
            if cut < length {
                sorted[..length].select_nth_unstable_by(cut, compare);
            }
        }
        sorted[start..end].sort_unstable_by(compare);
        Ok(Page { total, cases: sorted[start..end].iter().map(|(.., key)| self.case(*key)).collect::<Result<_>>()? })
    }

    /// Counts the cases, in all and by workload.
    pub fn stats(&mut self) -> Result<Stats> {
        let (mut total, mut tallies) = (Tally::default(), HashMap::<_, Tally>::new());
        for (_, row) in self.catalogue()?.rows() {
            total.count(row);
            tallies.entry(row.workload).or_default().count(row);
        }
        let mut names = self.workload_names()?;
        names.extend(self.remembered()?.into_iter().map(|workload| (workload.clone(), hash_workload(&workload))));
        let workloads = names.into_iter().map(|(WorkloadId { cluster, name }, hash)| WorkloadTally {
            workload: name,
            cluster,
            tally: tallies.remove(&hash).unwrap_or_default(),
        });
        let bytes = self.folder().map_or(0, super::Folder::size);
        Ok(Stats { format: FORMAT, bytes, total, workloads: workloads.collect() })
    }
}
