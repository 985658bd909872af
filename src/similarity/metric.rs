//! The one definition of osim.
//!
//! It measures from a query to a [`Region`]: one case, sixteen cases, or sixteen boxes of cases.
//! Every step is monotonic in the gaps, and rounding is monotonic too, so the distance to a box is
//! never above the distance to a case in it, to the last bit. That is why pruning is exact.

#![allow(clippy::inline_always, reason = "vector code must be inlined into the function that enables its instructions")]

use std::ops::{Add, Mul, Range, Sub};

use super::features::{Features, UNKNOWN, code, count, real};
use super::weights::{Scale, TERMS, Terms, Weights};

/// Types this many doublings apart in size are as far apart as types get.
const SIZE_SPAN: f32 = 8.0;
/// What each step that two kinds do not share is worth, in doublings. All three are less than one.
const KIND_STEP: f32 = 0.25;
/// Loads and replica counts this many doublings apart are as far apart as they get.
const LOAD_SPAN: f32 = 2.0;
const REPLICAS_SPAN: f32 = 3.0 * count::STEPS_PER_DOUBLING;
const HALF_DAY: f32 = 12.0;
/// A percentage that only one side knows counts as this many points.
const ONE_SIDED_POINTS: f32 = 100.0;
/// The `workload` term rises by these steps: another cluster, another name, a simulated case.
const NAMESAKE: f32 = 0.5;
const STRANGER: f32 = 0.8;
const SIMULATED: f32 = 0.2;

/// The units of the published terms.
#[derive(Debug)]
struct Units {
    /// For one point of CPU, memory, storage and network.
    point: [f32; 4],
    /// The most points that one resource can differ by.
    most_points: f32,
    characteristic: f32,
    /// A yellow SLA, where a red one is 1.
    yellow: f32,
    /// SLA states that only one side knows.
    unjudged: f32,
    pending: f32,
    /// The most that a term can be.
    most: f32,
}

/// CPU leads because it is what replicas share out; memory and disk hardly follow the count.
const SCALED: Units = Units {
    point: [0.01, 0.002, 0.0005, 0.001],
    most_points: ONE_SIDED_POINTS,
    characteristic: 0.5,
    yellow: 0.5,
    unjudged: 0.25,
    pending: 0.2,
    most: 1.0,
};

const RAW: Units = Units {
    point: [1.0; 4],
    most_points: f32::MAX,
    characteristic: 1.0,
    yellow: 0.0,
    unjudged: 0.0,
    pending: 1.0,
    most: f32::MAX,
};

/// One distance, or a vector of them.
pub trait Lanes: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
    fn magnitude(self) -> Self;
    fn root(self) -> Self;
    /// `then` in the lanes where this is [`UNKNOWN`], and `otherwise` in the rest.
    fn if_unknown(self, then: f32, otherwise: f32) -> Self;
}

/// Cases whose features lie between a least and a greatest value in each column.
pub trait Region {
    type Lanes: Lanes;
    /// The least and greatest values are the same, which shortens the arithmetic and changes no bit of it.
    const ARE_CASES: bool;
    fn splat(&self, value: f32) -> Self::Lanes;
    fn reals(&self, column: usize) -> [Self::Lanes; 2];
    fn counts(&self, column: usize) -> [Self::Lanes; 2];
    /// One bit for each count that may be above zero.
    fn counts_in_use(&self) -> u32;
    /// `cost` where no code can lie from `least` to `greatest`, and zero elsewhere.
    fn unless_code_within(&self, column: usize, least: u32, greatest: u32, cost: f32) -> Self::Lanes;
}

/// The distance from one query under one set of weights.
#[derive(Debug)]
pub struct Metric {
    query: Features,
    counts: [f32; count::COLUMNS],
    counts_in_use: u32,
    /// The ranges of codes that share each step of the query's node kind, and of its container kind.
    kin: [[[u32; 2]; 3]; 2],
    weights: [f32; TERMS],
    units: &'static Units,
}

impl Metric {
    #[inline]
    pub fn new(query: &Features, weights: &Weights) -> Self {
        let units = if weights.scale == Scale::Paper { &RAW } else { &SCALED };
        Self {
            query: *query,
            kin: [code::NODE_KIND, code::CONTAINER_KIND].map(|kind| {
                let below_steps = code::BITS_BELOW_STEP.map(|bits| (1 << bits) - 1);
                below_steps.map(|below| [query.codes[kind] & !below, query.codes[kind] | below])
            }),
            counts: query.counts.map(f32::from),
            counts_in_use: query.counts_in_use(),
            weights: weights.terms.named().map(|(_, weight)| weight as f32),
            units,
        }
    }

    #[inline(always)]
    pub fn osim<R: Region>(&self, region: &R) -> R::Lanes {
        let mut sum = region.splat(0.0);
        for term in self.terms(region) {
            sum = sum + term;
        }
        sum
    }

    /// The weighted terms, in the order of [`Terms::named`].
    #[inline(always)]
    pub fn terms<R: Region>(&self, region: &R) -> [R::Lanes; TERMS] {
        let in_use = self.counts_in_use | region.counts_in_use();
        let most = region.splat(self.units.most);
        let mut terms = [
            self.type_distance(region, real::NODE_SIZE, code::NODE_KIND),
            self.utilization(region, real::NODE_USE).lesser(most),
            self.type_distance(region, real::CONTAINER_SIZE, code::CONTAINER_KIND),
            self.utilization(region, real::CONTAINER_USE).lesser(most),
            self.characteristics(region, in_use).lesser(most),
            self.violations(region, in_use).lesser(most),
            (self.real_gap(region, real::PENDING) * region.splat(self.units.pending)).lesser(most),
            part_of(region, self.real_gap(region, real::LOAD), LOAD_SPAN),
            part_of(region, self.count_gap(region, count::REPLICAS), REPLICAS_SPAN),
            self.time_of_day(region),
            self.workload(region),
        ];
        for (term, weight) in terms.iter_mut().zip(self.weights) {
            *term = *term * region.splat(weight);
        }
        terms
    }

    #[inline(always)]
    fn real_gap<R: Region>(&self, region: &R, column: usize) -> R::Lanes {
        gap(region, self.query.reals[column], region.reals(column))
    }

    #[inline(always)]
    fn count_gap<R: Region>(&self, region: &R, column: usize) -> R::Lanes {
        gap(region, self.counts[column], region.counts(column))
    }

    /// Doublings of size, plus the Wu-Palmer distance of the kinds. All kinds have the same depth,
    /// so that distance is the share of their steps that they do not have in common.
    #[inline(always)]
    fn type_distance<R: Region>(&self, region: &R, size: usize, kind: usize) -> R::Lanes {
        let mut doublings = self.real_gap(region, size);
        for [least, greatest] in self.kin[kind] {
            doublings = doublings + region.unless_code_within(kind, least, greatest, KIND_STEP);
        }
        part_of(region, doublings, SIZE_SPAN)
    }

    #[inline(always)]
    fn utilization<R: Region>(&self, region: &R, first: usize) -> R::Lanes {
        let mut squares = region.splat(0.0);
        for resource in 0..4 {
            let column = first + resource;
            let most = if self.units.most_points > ONE_SIDED_POINTS {
                let [least, _] = region.reals(column);
                let most = self.query.reals[column].if_unknown(ONE_SIDED_POINTS, self.units.most_points);
                least.if_unknown(ONE_SIDED_POINTS, most)
            } else {
                region.splat(ONE_SIDED_POINTS)
            };
            let points = self.real_gap(region, column).lesser(most);
            squares = squares + squared(region, points, self.units.point[resource]);
        }
        squares.root()
    }

    #[inline(always)]
    fn characteristics<R: Region>(&self, region: &R, in_use: u32) -> R::Lanes {
        let mut squares = region.splat(0.0);
        for column in count::CHARACTERISTICS..count::RED {
            if in_use >> column & 1 == 1 {
                squares = squares + squared(region, self.count_gap(region, column), self.units.characteristic);
            }
        }
        squares.root()
    }

    #[inline(always)]
    fn violations<R: Region>(&self, region: &R, in_use: u32) -> R::Lanes {
        let mut squares = squared(region, self.count_gap(region, count::UNJUDGED), self.units.unjudged);
        let half = region.splat(self.units.yellow);
        for red in count::RED..count::YELLOW {
            let yellow = red - count::RED + count::YELLOW;
            if (in_use >> red | in_use >> yellow) & 1 == 1 {
                let (reds, yellows) = (region.counts(red), region.counts(yellow));
                let severity = self.counts[red] + self.counts[yellow] * self.units.yellow;
                let gap = gap(region, severity, [reds[0] + yellows[0] * half, reds[1] + yellows[1] * half]);
                squares = squares + gap * gap;
            }
        }
        squares.root()
    }

    #[inline(always)]
    fn time_of_day<R: Region>(&self, region: &R) -> R::Lanes {
        let hour = self.query.reals[real::HOUR];
        let across_midnight = if hour < HALF_DAY { hour + 2.0 * HALF_DAY } else { hour - 2.0 * HALF_DAY };
        let hours = self.real_gap(region, real::HOUR).lesser(gap(region, across_midnight, region.reals(real::HOUR)));
        part_of(region, hours, HALF_DAY)
    }

    #[inline(always)]
    fn workload<R: Region>(&self, region: &R) -> R::Lanes {
        let (name, cluster) = (self.query.codes[code::WORKLOAD], self.query.codes[code::CLUSTER]);
        let stranger = region.unless_code_within(code::WORKLOAD, name, name, STRANGER);
        let namesake = region.unless_code_within(code::CLUSTER, cluster, cluster, NAMESAKE);
        let [simulated, _] = region.counts(count::SIMULATED);
        // A simulation's cases are that simulated workload's own, so only other workloads pay for them.
        stranger.greater(namesake) + (simulated * region.splat(SIMULATED)).lesser(stranger)
    }
}

/// How far `value` lies outside a range.
#[inline(always)]
fn gap<R: Region>(region: &R, value: f32, [least, greatest]: [R::Lanes; 2]) -> R::Lanes {
    let value = region.splat(value);
    if R::ARE_CASES {
        return (least - value).magnitude();
    }
    (least - value).greater(value - greatest).greater(region.splat(0.0))
}

#[inline(always)]
fn squared<R: Region>(region: &R, gap: R::Lanes, unit: f32) -> R::Lanes {
    let scaled = gap * region.splat(unit);
    scaled * scaled
}

/// The part of `span` that `gap` covers, up to 1.
#[inline(always)]
fn part_of<R: Region>(region: &R, gap: R::Lanes, span: f32) -> R::Lanes {
    (gap * region.splat(1.0 / span)).lesser(region.splat(1.0))
}

/// How many columns [`Features`] has: its reals, then its codes, then its counts.
pub const COLUMNS: usize = real::COLUMNS + code::COLUMNS + count::COLUMNS;

/// Roughly what each column adds to the default osim: so much for each unit, and so much at most.
///
/// The index splits where this is greatest. It steers speed only, and never a result.
pub fn column_costs() -> [(f32, f32); COLUMNS] {
    const CODES: usize = real::COLUMNS;
    const COUNTS: usize = CODES + code::COLUMNS;
    let weights: Terms = Weights::default().terms;
    let mut costs = [(0.0, 0.0); COLUMNS];
    let mut set = |columns: Range<usize>, weight: f64, unit: f32, most: f32| {
        costs[columns].fill((weight as f32 * unit, weight as f32 * most));
    };
    let one = |column: usize| column..column + 1;
    for (resource, unit) in SCALED.point.into_iter().enumerate() {
        set(one(real::NODE_USE + resource), weights.node_utilization, unit, unit * ONE_SIDED_POINTS);
        set(one(real::CONTAINER_USE + resource), weights.container_utilization, unit, unit * ONE_SIDED_POINTS);
    }
    set(one(real::NODE_SIZE), weights.node_type, 1.0 / SIZE_SPAN, 1.0);
    set(one(real::CONTAINER_SIZE), weights.container_type, 1.0 / SIZE_SPAN, 1.0);
    set(one(real::LOAD), weights.load, 1.0 / LOAD_SPAN, 1.0);
    set(one(real::PENDING), weights.pending, SCALED.pending, 1.0);
    set(one(real::HOUR), weights.time_of_day, 1.0 / HALF_DAY, 1.0);
    set(one(CODES + code::NODE_KIND), weights.node_type, 1.0, KIND_STEP / SIZE_SPAN);
    set(one(CODES + code::CONTAINER_KIND), weights.container_type, 1.0, KIND_STEP / SIZE_SPAN);
    set(one(CODES + code::WORKLOAD), weights.workload, 1.0, STRANGER);
    set(one(CODES + code::CLUSTER), weights.workload, 1.0, NAMESAKE);
    set(COUNTS + count::CHARACTERISTICS..COUNTS + count::RED, weights.characteristics, SCALED.characteristic, 1.0);
    set(COUNTS + count::RED..COUNTS + count::YELLOW, weights.sla_violations, 1.0, 1.0);
    set(COUNTS + count::YELLOW..COUNTS + count::UNJUDGED, weights.sla_violations, SCALED.yellow, 1.0);
    set(one(COUNTS + count::UNJUDGED), weights.sla_violations, SCALED.unjudged, 1.0);
    set(one(COUNTS + count::SIMULATED), weights.workload, SIMULATED, 1.0);
    set(one(COUNTS + count::REPLICAS), weights.replicas, 1.0 / REPLICAS_SPAN, 1.0);
    costs
}

impl Lanes for f32 {
    fn lesser(self, other: Self) -> Self {
        self.min(other)
    }

    fn greater(self, other: Self) -> Self {
        self.max(other)
    }

    fn magnitude(self) -> Self {
        self.abs()
    }

    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_unknown(self, then: f32, otherwise: f32) -> Self {
        if self <= UNKNOWN { then } else { otherwise }
    }
}

/// One case is a region whose least and greatest values are the same.
impl Region for Features {
    type Lanes = f32;
    // A plain scan takes the long way, so the tests that compare the index with it check the short one.
    const ARE_CASES: bool = false;

    fn splat(&self, value: f32) -> f32 {
        value
    }

    fn reals(&self, column: usize) -> [f32; 2] {
        [self.reals[column]; 2]
    }

    fn counts(&self, column: usize) -> [f32; 2] {
        [self.counts[column].into(); 2]
    }

    fn counts_in_use(&self) -> u32 {
        self.counts_in_use()
    }

    fn unless_code_within(&self, column: usize, least: u32, greatest: u32, cost: f32) -> f32 {
        if (least..=greatest).contains(&self.codes[column]) { 0.0 } else { cost }
    }
}
