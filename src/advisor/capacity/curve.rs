//! The share of requests that miss, as a rising function of the load on each replica.

use bincode::{Decode, Encode};

use super::{Cell, Evidence};
use crate::advisor::reading::LIGHT_CPU;
use crate::advisor::verdict::{PROXY_CPU, Yardstick};

/// The curve is kept as the loads at which violations reach these multiples of the allowance.
const RUNGS: [f32; 10] = [0.03, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 12.0, 30.0, 70.0];
/// Where nothing has been seen, violations are taken to grow e-fold with this much more load.
const UNSEEN_WIDTH: f32 = 0.035;
/// The minutes of evidence that make a curve, and that prove a load.
const FEWEST_MINUTES: f32 = 5.0;
const PROOF_MINUTES: f32 = 1.0;
/// Replicas that share a queue run hotter the more of them there are: n of them carry as much as
/// n - pooling * sqrt(n) would. These are the degrees of pooling that are tried.
const POOLINGS: [f32; 6] = [0.0, 0.15, 0.3, 0.45, 0.6, 0.75];

/// What replicas can carry.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Curve {
    pooling: f32,
    /// The share of requests that miss however many replicas there are.
    pub background: f32,
    pub allowance: f32,
    /// Levels of load per replica, each with the share of requests that start to miss there.
    rungs: [(f32, f32); RUNGS.len()],
    /// The level at which the allowance is used up, seen or extrapolated.
    knee: f32,
    /// The highest level at which the SLA was seen to hold, and the CPU there.
    proven: f32,
    pub proven_cpu: Option<f32>,
    /// The SLA was seen to break just above `proven`, so the knee is no guess.
    pub bracketed: bool,
    pub minutes: f32,
}

/// A run of cells that is no better than the one before.
#[derive(Debug, Clone, Copy)]
struct Block {
    level: f32,
    violations: f32,
    minutes: f32,
    cells: usize,
}

fn worth(replicas: f32, pooling: f32) -> f32 {
    replicas - pooling * replicas.sqrt()
}

impl Curve {
    /// `None` until the SLA has been seen to hold somewhere. Trying other degrees of pooling is
    /// the slow part, so an `earlier` curve may lend its own.
    pub fn fit(evidence: &Evidence, earlier: Option<&Self>) -> Option<Self> {
        let minutes = evidence.minutes();
        if minutes < FEWEST_MINUTES {
            return None;
        }
        let allowance = evidence.yardstick.allowance() as f32;
        let pooling = earlier.map_or_else(|| best_pooling(evidence, allowance), |earlier| earlier.pooling);
        let cells = ranked(evidence, pooling);
        let blocks = rising_blocks(&cells);

        let held: usize = blocks.iter().take_while(|block| block.violations < allowance).map(|block| block.cells).sum();
        let mut proof: Option<Cell> = None;
        let top = cells[..held].iter().rev().find_map(|cell| {
            let proof = proof.get_or_insert(Cell { minutes: 0.0, ..*cell });
            proof.merge(cell);
            (proof.minutes >= PROOF_MINUTES).then_some(*proof)
        })?;
        let furthest = top.level + reach(&top, evidence.yardstick).ln();

        let background = blocks[0].violations.min(0.8 * allowance) * (blocks[0].minutes / 30.0).min(1.0);
        let level_at = |violations: f32| {
            let guess = furthest + UNSEEN_WIDTH * (violations / allowance).ln();
            crossing(&blocks, background + violations, allowance)
                .map_or(guess.max(top.level), |seen| seen.min(guess.max(top.level)))
        };
        let shares = RUNGS.map(|rung| (rung * allowance).min(0.7));
        let rungs = std::array::from_fn(|rung| {
            // Each rung takes the violations from halfway below it to halfway above it.
            let edge = |rung: usize| {
                if rung == 0 { 0.0 } else { shares.get(rung).map_or(1.0, |above| (shares[rung - 1] * above).sqrt()) }
            };
            (level_at(shares[rung]), edge(rung + 1) - edge(rung))
        });
        let knee = level_at(allowance - background);
        let bracketed = held < cells.len() && knee < furthest - 1e-3;
        Some(Self {
            pooling,
            background,
            allowance,
            rungs,
            knee,
            proven: top.level,
            proven_cpu: top.cpu,
            bracketed,
            minutes,
        })
    }

    /// The load that `replicas` carry together within the SLA.
    pub fn capacity_of(&self, replicas: u32) -> f64 {
        f64::from(self.knee.exp() * worth(replicas as f32, self.pooling))
    }

    /// The CPU percentage of a replica that carries all it can.
    pub fn full_cpu(&self) -> Option<f32> {
        self.proven_cpu.map(|cpu| cpu * (self.knee - self.proven).exp().max(1.0))
    }

    /// The load that `replicas` have been seen to carry together.
    pub fn proven_for(&self, replicas: u32) -> f64 {
        f64::from(self.proven.min(self.knee).exp() * worth(replicas as f32, self.pooling))
    }

    /// The replicas that carry `load` within the SLA, before rounding.
    pub fn replicas_for(&self, load: f64) -> f64 {
        let (half, worth) = (f64::from(self.pooling) / 2.0, load / f64::from(self.knee).exp());
        (half + (half * half + worth).sqrt()).powi(2)
    }

    /// The share of requests that miss when `replicas` carry `load`.
    pub fn violations_at(&self, load: f64, replicas: u32) -> f32 {
        let level = load.ln() as f32;
        self.background
            + self.steps_for(replicas as f32).filter(|(from, _)| level >= *from).map(|(_, share)| share).sum::<f32>()
    }

    /// What one more replica carries, in a large fleet.
    pub fn marginal_capacity(&self) -> f64 {
        f64::from(self.knee).exp()
    }

    /// For `replicas` together: levels of load, each with the share of requests that start to miss there.
    pub fn steps_for(&self, replicas: f32) -> impl Iterator<Item = (f32, f32)> {
        let size = worth(replicas, self.pooling).ln();
        self.rungs.iter().map(move |(level, share)| (level + size, *share))
    }
}

/// How many times the load of `top`, the highest that held, a replica may be trusted with.
fn reach(top: &Cell, yardstick: Yardstick) -> f32 {
    let by_cpu = |full: f64| top.cpu.map(|cpu| full as f32 / cpu.max(0.1));
    if yardstick == Yardstick::Proxy {
        return by_cpu(PROXY_CPU).map_or(1.0, |room| room.clamp(1.0, 4.0));
    }
    // Latency stays flat until close to the limit, so even a low one promises little.
    let by_latency = top.latency.zip(yardstick.limit()).map(|(latency, limit)| (limit as f32 / latency).powf(0.3));
    let cautious =
        by_latency.unwrap_or(1.15).clamp(1.0, 1.4).min(by_cpu(98.0).filter(|room| *room > 0.9).unwrap_or(f32::MAX));
    cautious.max(by_cpu(LIGHT_CPU).map_or(1.0, |room| room.min(2.0))).max(1.02)
}

/// The cells by their load per replica, once pooling is allowed for.
fn ranked(evidence: &Evidence, pooling: f32) -> Vec<Cell> {
    let pooled =
        |cell: &Cell| Cell { level: cell.level + (cell.replicas / worth(cell.replicas, pooling)).ln(), ..*cell };
    let cells: Vec<_> = evidence.cells.iter().map(pooled).collect();
    // Sorting is most of a fit, and places move quicker than cells.
    let mut order: Vec<_> = cells.iter().map(|cell| cell.level).zip(0_u32..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    order.into_iter().map(|(_, place)| cells[place as usize]).collect()
}

/// Isotonic regression: neighbours are averaged until more load never means fewer violations.
fn rising_blocks(cells: &[Cell]) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::with_capacity(cells.len());
    for cell in cells {
        let mut block = Block { level: cell.level, violations: cell.violations, minutes: cell.minutes, cells: 1 };
        while let Some(lower) = blocks.pop_if(|lower| lower.violations > block.violations) {
            let minutes = lower.minutes + block.minutes;
            let mean = |low: f32, high: f32| (low * lower.minutes + high * block.minutes) / minutes;
            block = Block {
                level: mean(lower.level, block.level),
                violations: mean(lower.violations, block.violations),
                minutes,
                cells: lower.cells + block.cells,
            };
        }
        blocks.push(block);
    }
    blocks
}

/// Violations on a scale on which the first tenth of the allowance does not outweigh all else.
fn severity(violations: f32, allowance: f32) -> f32 {
    (violations / allowance + 0.02).ln()
}

/// The level at which the blocks reach `violations`.
fn crossing(blocks: &[Block], violations: f32, allowance: f32) -> Option<f32> {
    let index = blocks.iter().position(|block| block.violations >= violations)?;
    let (below, above) = (blocks[index.saturating_sub(1)], blocks[index]);
    let [low, wanted, high] = [below.violations, violations, above.violations].map(|share| severity(share, allowance));
    Some(if index == 0 {
        above.level + UNSEEN_WIDTH * (wanted - high)
    } else {
        below.level + (above.level - below.level) * (wanted - low) / (high - low).max(1e-6)
    })
}

/// The degree of pooling under which small and large fleets agree best; none unless it clearly helps.
fn best_pooling(evidence: &Evidence, allowance: f32) -> f32 {
    let misfit = |pooling: f32| {
        let cells = ranked(evidence, pooling);
        let blocks = rising_blocks(&cells);
        let fitted =
            blocks.iter().flat_map(|block| std::iter::repeat_n(severity(block.violations, allowance), block.cells));
        let error = |(cell, fitted): (&Cell, f32)| {
            cell.minutes.min(30.0) * (severity(cell.violations, allowance) - fitted).powi(2)
        };
        (cells.iter().zip(fitted).map(error).sum::<f32>() + 1.0) * (1.0 + 0.2 * pooling)
    };
    POOLINGS.into_iter().min_by_key(|pooling| ordered_float::OrderedFloat(misfit(*pooling))).unwrap_or(0.0)
}
