//! The search: depth first, nearest box first, leaving out each box that cannot beat the worst hit so far.

#![allow(clippy::inline_always, reason = "vector code must be inlined into the function that enables its instructions")]

use std::collections::{BinaryHeap, HashSet};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};

use super::block::{Block, Boxes};
use super::tree::{Link, Tree};
use super::{Hit, IndexError};
use crate::similarity::metric::Metric;

/// Orders by osim, and equals by falling key. The bits of a float that is not negative sort as it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u128);

impl Rank {
    fn new(osim: f32, key: u64) -> Self {
        Self(u128::from(osim.to_bits()) << 64 | u128::from(!key))
    }

    fn hit(self) -> Hit {
        Hit { key: !(self.0 as u64), osim: f32::from_bits((self.0 >> 64) as u32) }
    }
}

/// A node whose children are being visited. The bound of one that is done is infinite.
struct Frame<'t, S: Simd> {
    bounds: f32x16<S>,
    boxes: Boxes<'t, S>,
}

pub struct Search<'a> {
    metric: Metric,
    removed: &'a HashSet<u64>,
    wanted: usize,
    best: BinaryHeap<Rank>,
    /// What a case must beat to be a hit.
    bar: Rank,
}

impl<'a> Search<'a> {
    pub fn new(metric: Metric, removed: &'a HashSet<u64>, wanted: usize) -> Self {
        let bar = if wanted == 0 { Rank(0) } else { Rank::new(f32::MAX, 0) };
        Self { metric, removed, wanted, best: BinaryHeap::with_capacity(wanted.min(1024)), bar }
    }

    pub fn hits(self) -> Vec<Hit> {
        let mut ranks = self.best.into_vec();
        ranks.sort_unstable();
        ranks.into_iter().map(Rank::hit).collect()
    }

    #[inline(always)]
    pub fn visit<S: Simd>(&mut self, simd: S, trees: &[Tree], loose: &[Block]) -> Result<(), IndexError> {
        let mut frames: Vec<Frame<S>> = Vec::with_capacity(8);
        for tree in trees {
            let mut next = Some(tree.root);
            while let Some(link) = next {
                let block = tree.block(link.position())?;
                if link.is_node() {
                    let boxes = Boxes { simd, least: block, greatest: tree.block(link.position() + 1)? };
                    frames.push(Frame { bounds: self.measure(&boxes), boxes });
                } else {
                    self.scan(simd, block);
                }
                next = self.next_child(&mut frames);
            }
        }
        for leaf in loose {
            self.scan(simd, leaf);
        }
        Ok(())
    }

    /// The distance to each box, and infinity in the unused lanes.
    #[inline(always)]
    fn measure<S: Simd>(&self, boxes: &Boxes<S>) -> f32x16<S> {
        // A function of its own for each use keeps the stack small in unoptimized builds.
        let distances = boxes.simd.vectorize(
            #[inline(always)]
            || self.metric.osim(boxes),
        );
        strike_out(distances, u64::MAX << boxes.least.len())
    }

    #[inline(always)]
    fn next_child<S: Simd>(&self, frames: &mut Vec<Frame<S>>) -> Option<Link> {
        loop {
            let Frame { bounds, boxes } = frames.last_mut()?;
            let nearest = bounds.reduce_min();
            if nearest > self.bar.hit().osim {
                frames.pop();
                continue;
            }
            // Equal entries are built in the order of their keys, so the last tied lane has the winners.
            let lane = bounds.simd_eq(nearest).to_bitmask().checked_ilog2()? as usize;
            *bounds = strike_out(*bounds, 1 << lane);
            if Rank::new(nearest, boxes.greatest.keys[lane]) < self.bar {
                return Some(Link(boxes.least.keys[lane]));
            }
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, leaf: &Block) {
        let distances = self.measure(&Boxes { simd, least: leaf, greatest: leaf });
        let mut lanes = distances.simd_le(self.bar.hit().osim).to_bitmask();
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            lanes &= lanes - 1;
            self.offer(Rank::new(distances[lane], leaf.keys[lane]));
        }
    }

    fn offer(&mut self, rank: Rank) {
        if rank >= self.bar || self.removed.contains(&rank.hit().key) {
            return;
        }
        if self.best.len() < self.wanted {
            self.best.push(rank);
        } else if let Some(mut worst) = self.best.peek_mut() {
            *worst = rank;
        }
        if let Some(worst) = self.best.peek().filter(|_| self.best.len() == self.wanted) {
            self.bar = *worst;
        }
    }
}

#[inline(always)]
fn strike_out<S: Simd>(distances: f32x16<S>, lanes: u64) -> f32x16<S> {
    mask32x16::from_bitmask(distances.simd, lanes & 0xffff)
        .select(f32x16::splat(distances.simd, f32::INFINITY), distances)
}
