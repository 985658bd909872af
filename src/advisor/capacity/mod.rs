//! What one replica can carry: where the SLA held and where it broke, by load per replica.

mod curve;
mod estimate;
mod unserved;

use bincode::{Decode, Encode};
pub use curve::Curve;
pub use estimate::Estimate;
use ordered_float::OrderedFloat;

use super::CurvePoint;
use super::verdict::{Verdict, Yardstick};
use crate::units::{Seconds, Share};

/// Evidence is pooled in steps of 3% of load per replica, and of about 60% of the replica count.
const CELLS_PER_LEVEL: f32 = 33.0;
const CELLS_PER_DOUBLING: f32 = 1.5;
const MOST_CELLS: usize = 192;
/// A cell averages over at most this many minutes, so that slow drift is followed.
const CELL_MEMORY: f32 = 240.0;
/// Evidence that nothing has confirmed for this many hours is dropped.
const SHELF_LIFE: i32 = 60 * 24;
/// A break is outdated once a higher load has since held for this many minutes.
const DISPROOF_MINUTES: f32 = 10.0;
/// That load must be higher by this much, as a logarithm.
const LEAST_LEAD: f32 = 0.2;

/// One settled observation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    /// Seconds since 1970.
    pub time: i64,
    pub load: f64,
    pub replicas: u32,
    pub cpu: Option<f64>,
    pub verdict: Verdict,
}

impl Sample {
    /// The load on each replica.
    pub fn each(&self) -> f64 {
        self.load / f64::from(self.replicas)
    }

    fn key(&self) -> (u8, i16) {
        let size = ((self.replicas as f32).log2() * CELLS_PER_DOUBLING).round();
        (size as u8, (self.each().ln() as f32 * CELLS_PER_LEVEL).floor() as i16)
    }
}

/// The average of the samples at about one load per replica and one count.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
struct Cell {
    key: (u8, i16),
    hour: i32,
    minutes: f32,
    /// The logarithm of the load per replica.
    level: f32,
    replicas: f32,
    violations: f32,
    latency: Option<f32>,
    cpu: Option<f32>,
}

impl Cell {
    fn of(sample: &Sample, minutes: f32) -> Self {
        Self {
            key: sample.key(),
            hour: hour_of(sample.time),
            minutes,
            level: sample.each().ln() as f32,
            replicas: sample.replicas as f32,
            violations: sample.verdict.violations as f32,
            latency: sample.verdict.latency.map(|latency| latency as f32),
            cpu: sample.cpu.map(|cpu| cpu as f32),
        }
    }

    /// The load on all replicas together.
    fn load(&self) -> f64 {
        f64::from(self.level.exp() * self.replicas)
    }

    fn merge(&mut self, other: &Self) {
        let share = other.minutes / (self.minutes + other.minutes);
        let blend = |mine: f32, theirs: f32| mine + (theirs - mine) * share;
        let blend_known =
            |mine: Option<f32>, theirs: Option<f32>| mine.zip(theirs).map(|(a, b)| blend(a, b)).or(mine).or(theirs);
        *self = Self {
            key: self.key,
            hour: self.hour.max(other.hour),
            minutes: (self.minutes + other.minutes).min(CELL_MEMORY),
            level: blend(self.level, other.level),
            replicas: blend(self.replicas, other.replicas),
            violations: blend(self.violations, other.violations),
            latency: blend_known(self.latency, other.latency),
            cpu: blend_known(self.cpu, other.cpu),
        };
    }
}

fn hour_of(time: i64) -> i32 {
    time.div_euclid(3600) as i32
}

/// How a sample compares with what was usual at its load, as logarithms of ratios.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
pub struct Departure {
    pub latency: f32,
    pub cpu: f32,
}

/// All that has been seen of one container size under one yardstick.
#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
pub struct Evidence {
    pub yardstick: Yardstick,
    /// In the order of their keys.
    cells: Vec<Cell>,
    /// The percentage that a replica uses without load.
    idle_cpu: f32,
}

impl Evidence {
    pub fn by(yardstick: Yardstick) -> Self {
        Self { yardstick, ..Self::default() }
    }

    pub fn minutes(&self) -> f32 {
        self.cells.iter().map(|cell| cell.minutes).sum()
    }

    /// Whether [`Self::minutes`] reaches `wanted`, which the first few cells mostly tell.
    pub fn has_minutes(&self, wanted: f32) -> bool {
        let mut minutes = 0.0;
        self.cells.iter().any(|cell| {
            minutes += cell.minutes;
            minutes >= wanted
        })
    }

    /// Counts `sample` as `minutes` of evidence.
    pub fn add(&mut self, sample: &Sample, minutes: f32) {
        if sample.load > 0.0 && sample.replicas > 0 {
            self.add_cell(Cell::of(sample, minutes));
        }
    }

    fn add_cell(&mut self, cell: Cell) {
        match self.cells.binary_search_by_key(&cell.key, |cell| cell.key) {
            Ok(index) => self.cells[index].merge(&cell),
            Err(index) => {
                self.cells.insert(index, cell);
                if self.cells.len() > MOST_CELLS {
                    // The loads farthest from the limit say least, and overloads must not crowd out those that held.
                    let (places, level) = (0..self.cells.len(), |index: &usize| self.cells[*index].key.1);
                    let mostly_broken = self.cells_that(false).count() > MOST_CELLS / 2;
                    let farthest = if mostly_broken { places.max_by_key(level) } else { places.min_by_key(level) };
                    self.cells.remove(farthest.unwrap_or(index));
                }
            }
        }
    }

    /// The cells in which the SLA held, or those in which it broke.
    fn cells_that(&self, held: bool) -> impl Iterator<Item = &Cell> + Clone {
        let allowance = self.yardstick.allowance() as f32;
        self.cells.iter().filter(move |cell| (cell.violations < allowance) == held)
    }

    /// The highest load that any count was seen to carry.
    pub fn highest_load_held(&self) -> f64 {
        self.cells_that(true).map(Cell::load).fold(0.0, f64::max)
    }

    /// Drops what is too old, and the breaks that clearly higher loads have since disproved.
    pub fn drop_outdated(&mut self) {
        let newest = self.cells.iter().map(|cell| cell.hour).max().unwrap_or_default();
        let is_proof = |cell: &&Cell| cell.minutes >= DISPROOF_MINUTES;
        let lowest_break = self.cells_that(false).map(|cell| cell.level).fold(f32::MAX, f32::min);
        let above_a_break = self.cells_that(true).filter(|cell| cell.level > lowest_break + LEAST_LEAD);
        let proofs: Vec<_> = above_a_break.filter(is_proof).copied().collect();
        let allowance = self.yardstick.allowance() as f32;
        let disproves = |proof: &Cell, broken: &Cell| {
            // A larger fleet runs hotter by pooling alone.
            let lead = if proof.key.0 > broken.key.0 { 0.7 } else { LEAST_LEAD };
            proof.hour > broken.hour && proof.level > broken.level + lead
        };
        self.cells.retain(|cell| {
            cell.hour > newest - SHELF_LIFE
                && (cell.violations < allowance || !proofs.iter().any(|proof| disproves(proof, cell)))
        });
    }

    /// The CPU that `sample` spent on a unit of load, over what that cost at the nearest load that held.
    pub fn cpu_against_usual(&self, sample: &Sample) -> Option<f64> {
        let level = sample.each().ln() as f32;
        let usual = self.cells_that(true).min_by_key(|cell| OrderedFloat((cell.level - level).abs()))?;
        Some(sample.cpu? / f64::from(usual.cpu? * (level - usual.level).exp()))
    }

    /// Takes from `older` the loads of which nothing is known here.
    pub fn fill_from(&mut self, older: &Self) {
        let Some(older) = older.under(self.yardstick) else { return };
        for cell in older.cells {
            if let Err(index) = self.cells.binary_search_by_key(&cell.key, |cell| cell.key)
                && self.cells.len() < MOST_CELLS
            {
                self.cells.insert(index, cell);
            }
        }
    }

    /// The same measurements judged by `yardstick`; `None` where they cannot be.
    pub fn under(&self, yardstick: Yardstick) -> Option<Self> {
        if yardstick == self.yardstick {
            return Some(self.clone());
        }
        yardstick.limit()?;
        let rejudge = |cell: &Cell| {
            let then = Verdict { yardstick: self.yardstick, violations: 0.0, latency: Some(f64::from(cell.latency?)) };
            let now = then.under(yardstick);
            Some(Cell {
                violations: now.violations as f32,
                latency: now.latency.map(|latency| latency as f32),
                ..*cell
            })
        };
        let cells: Vec<_> = self.cells.iter().filter_map(rejudge).collect();
        (!cells.is_empty()).then_some(Self { yardstick, cells, ..*self })
    }

    /// How `sample` differs from a well-known cell at its load.
    pub fn departure(&self, sample: &Sample) -> Option<Departure> {
        let usual = &self.cells[self.cells.binary_search_by_key(&sample.key(), |cell| cell.key).ok()?];
        let ratio = |now: Option<f64>, usual: Option<f32>| {
            now.zip(usual)
                .filter(|(now, usual)| *now > 0.0 && *usual > 0.0)
                .map_or(0.0, |(now, usual)| (now as f32 / usual).ln().clamp(-1.0, 1.0))
        };
        (usual.minutes >= 10.0).then(|| {
            // Only the CPU that requests take says what they cost, and it must stand out from the rest.
            let idle = self.idle_cpu.min(usual.cpu.unwrap_or(0.0) / 1.5);
            Departure {
                latency: ratio(sample.verdict.latency, usual.latency),
                cpu: ratio(sample.cpu.map(|cpu| cpu - f64::from(idle)), usual.cpu.map(|cpu| cpu - idle)),
            }
        })
    }

    /// Estimates the CPU that a replica uses without load, from the lightest and the heaviest load that held.
    pub fn fit_idle_cpu(&mut self) {
        let known = self
            .cells_that(true)
            .filter(|cell| cell.minutes >= 2.0)
            .filter_map(|cell| Some((cell.level.exp(), cell.cpu?)));
        let by_load = |(load, _): &(f32, f32)| OrderedFloat(*load);
        if let Some((light, heavy)) = known.clone().min_by_key(by_load).zip(known.max_by_key(by_load))
            && heavy.0 > 3.0 * light.0
        {
            self.idle_cpu = (light.1 - light.0 * (heavy.1 - light.1) / (heavy.0 - light.0)).max(0.0);
        }
    }

    /// Takes each replica to carry `factor` times as much, and holds that lightly until it is confirmed.
    pub fn rescale(&mut self, factor: f32) {
        self.shift((factor.ln() * CELLS_PER_LEVEL).round());
        self.cells.iter_mut().for_each(|cell| cell.minutes = cell.minutes.min(1.0));
    }

    /// Moves every load by so many `cells`.
    fn shift(&mut self, cells: f32) {
        for cell in &mut self.cells {
            cell.key.1 = cell.key.1.saturating_add(cells.round() as i16);
            cell.level += cells / CELLS_PER_LEVEL;
        }
    }

    /// Drops the breaks at a total load of `load` or more, for which the replicas were not to blame.
    pub fn excuse_from(&mut self, load: f64) {
        let allowance = self.yardstick.allowance() as f32;
        self.cells.retain(|cell| cell.violations < allowance || cell.load() < load);
    }

    /// What was seen at each load per replica, with all counts together, in rising order.
    pub fn profile(&self) -> Vec<CurvePoint> {
        let mut cells = self.cells.clone();
        cells.sort_by_key(|cell| cell.key.1);
        cells.dedup_by(|next, kept| (next.key.1 == kept.key.1).then(|| kept.merge(next)).is_some());
        let point = |cell: &Cell| CurvePoint {
            load: cell.level.exp().into(),
            latency: cell.latency.map(|latency| Seconds(latency.into())),
            violation_rate: Share(cell.violations.into()),
            minutes: cell.minutes.into(),
        };
        cells.iter().map(point).collect()
    }
}
