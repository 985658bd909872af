//! The few numbers of a situation that osim reads.

use xxhash_rust::xxh3::xxh3_64;

use crate::case::{Case, Origin};
use crate::situation::{Container, Situation, SlaState};
use crate::taxonomy::{Place, Taxonomies};
use crate::units::Percent;

/// Stands for an unknown real. It is far from every known value and equal to itself.
pub const UNKNOWN: f32 = -1e7;

/// Larger measurements are read as this, so that their squares stay finite.
const LARGEST: f64 = 1e6;

/// The columns of [`Features::reals`].
pub mod real {
    /// The first of four percentages: CPU, memory, storage, network.
    pub const NODE_USE: usize = 0;
    pub const CONTAINER_USE: usize = 4;
    /// Sizes and load are base-2 logarithms, so that a difference is a ratio.
    pub const NODE_SIZE: usize = 8;
    pub const CONTAINER_SIZE: usize = 9;
    pub const LOAD: usize = 10;
    pub const PENDING: usize = 11;
    pub const HOUR: usize = 12;
    pub const COLUMNS: usize = 13;
}

/// The columns of [`Features::codes`], which are only ever equal or not.
pub mod code {
    pub const NODE_KIND: usize = 0;
    pub const CONTAINER_KIND: usize = 1;
    pub const WORKLOAD: usize = 2;
    pub const CLUSTER: usize = 3;
    pub const COLUMNS: usize = 4;
    /// A kind is a path of specialization, provider and family. These bits lie below each of those steps.
    pub const BITS_BELOW_STEP: [u32; 3] = [28, 16, 0];
}

/// The columns of [`Features::counts`], most of which are zero.
pub mod count {
    /// The first of five.
    pub const CHARACTERISTICS: usize = 0;
    /// The first of seven, one for each kind of SLA.
    pub const RED: usize = 5;
    pub const YELLOW: usize = 12;
    /// 1 where no SLA's state is known.
    pub const UNJUDGED: usize = 19;
    pub const SIMULATED: usize = 20;
    /// A logarithm, in [`STEPS_PER_DOUBLING`].
    pub const REPLICAS: usize = 21;
    pub const COLUMNS: usize = 22;
    pub const STEPS_PER_DOUBLING: f32 = 12.0;
}

/// A situation as osim sees it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Features {
    pub(super) reals: [f32; real::COLUMNS],
    pub(super) codes: [u32; code::COLUMNS],
    pub(super) counts: [u8; count::COLUMNS],
}

impl Features {
    /// The features of a case.
    pub fn of_case(case: &Case, taxonomies: &Taxonomies) -> Self {
        let mut features = Self::of(&case.situation, taxonomies);
        features.counts[count::SIMULATED] = u8::from(case.origin == Origin::Simulated);
        features
    }

    /// The features of a situation that is asked about.
    pub fn of(situation: &Situation, taxonomies: &Taxonomies) -> Self {
        let mut reals = [UNKNOWN; real::COLUMNS];
        let mut codes = [0; code::COLUMNS];
        let mut set = |column: usize, value: Option<f64>| {
            reals[column] = value.map_or(UNKNOWN, |value| value.clamp(-LARGEST, LARGEST) as f32);
        };
        let uses = situation.node.utilization.values().into_iter().chain(container_use(&situation.container));
        for (column, percent) in (real::NODE_USE..).zip(uses) {
            set(column, percent.map(|percent| percent.0));
        }
        for (size, kind, place) in [
            (real::NODE_SIZE, code::NODE_KIND, taxonomies.node(&situation.node)),
            (real::CONTAINER_SIZE, code::CONTAINER_KIND, taxonomies.container(&situation.container)),
        ] {
            set(size, place.as_ref().map(rung));
            codes[kind] = place.as_ref().map_or(0, kind_code);
        }
        set(real::LOAD, load_per_replica(situation));
        set(real::PENDING, Some(situation.pending.len() as f64));
        set(real::HOUR, local_hour(situation));
        codes[code::WORKLOAD] = hash(&situation.workload);
        codes[code::CLUSTER] = hash(&situation.cluster);
        Self { reals, codes, counts: counts(situation) }
    }

    /// One bit for each count that is not zero.
    pub(super) fn counts_in_use(&self) -> u32 {
        self.counts.iter().enumerate().fold(0, |bits, (column, count)| bits | u32::from(*count > 0) << column)
    }
}

fn counts(situation: &Situation) -> [u8; count::COLUMNS] {
    let mut counts = [0; count::COLUMNS];
    let mut set = |first: usize, values: &[u32]| {
        for (count, value) in counts[first..].iter_mut().zip(values) {
            *count = u8::try_from(*value).unwrap_or(u8::MAX);
        }
    };
    set(count::CHARACTERISTICS, &situation.characteristic_counts());
    set(count::RED, &situation.sla_counts(SlaState::Red));
    set(count::YELLOW, &situation.sla_counts(SlaState::Yellow));
    counts[count::UNJUDGED] = u8::from(situation.sla_state().is_none());
    counts[count::REPLICAS] =
        ((situation.replicas.current as f32 + 1.0).log2() * count::STEPS_PER_DOUBLING).round() as u8;
    counts
}

/// The logarithm of one replica's requests, or else of the cores that it uses where no percentage tells of them.
pub(super) fn load_per_replica(situation: &Situation) -> Option<f64> {
    /// Keeps cores as far from every request rate as an unknown load is.
    const CORES_APART: f64 = 1000.0;
    let Situation { load, replicas, container, .. } = situation;
    // The offset makes all loads below a hundredth alike.
    let logarithm = |each: f64| (each + 0.01).log2();
    let by_requests = load.requests_per_second.map(|rate| logarithm(rate.0 / f64::from(replicas.serving().max(1))));
    let used = container.usage.cpu.filter(|_| container.cpu_percent().is_none());
    by_requests.or(used.map(|used| CORES_APART + logarithm(used.cores())))
}

fn container_use(container: &Container) -> [Option<Percent>; 4] {
    let memory_from_usage = || {
        let request = container.resources.memory.filter(|request| request.0 > 0.0)?;
        Some(Percent(100.0 * container.usage.memory?.0 / request.0))
    };
    let [_, memory, storage, network] = container.utilization.values();
    [container.cpu_percent(), memory.or_else(memory_from_usage), storage, network]
}

fn local_hour(situation: &Situation) -> Option<f64> {
    let time = situation.time?;
    let offset = situation.zone().map_or(0, |zone| zone.to_offset(time).seconds());
    Some((time.as_second() + i64::from(offset)).rem_euclid(86_400) as f64 / 3600.0)
}

/// A type of which only the name is known gets a rung of its own, far above the real sizes.
fn rung(place: &Place) -> f64 {
    place.cores.map_or_else(|| 1000.0 + 10.0 * f64::from(hash(&place.family) >> 16), f64::log2)
}

fn kind_code(place: &Place) -> u32 {
    let [below_specialization, below_provider, _] = code::BITS_BELOW_STEP;
    let provider = hash(&place.provider) % (1 << (below_specialization - below_provider));
    let family = hash(&place.family) % (1 << below_provider);
    (place.specialization as u32) << below_specialization | provider << below_provider | family
}

fn hash(text: &str) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}
