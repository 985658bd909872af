//! The search: depth first, nearest box first, leaving out each box that cannot beat the worst hit so far.

#![allow(clippy::inline_always, reason = "vector code must be inlined into the function that enables its instructions")]

use std::collections::HashSet;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};

use super::best::{Best, Rank};
use super::block::{Block, Boxes, LANES};
use super::tree::{Link, Tree};
use super::{Hit, IndexError};
use crate::similarity::metric::Metric;

/// A tree of more cases is taken not to fit the processor's caches.
const MOST_CACHED: usize = 50_000;

/// A node whose children are being visited. The bound of one that is done is infinite.
struct Frame<'t, S: Simd> {
    /// Not a vector, whose alignment would make the allocator slow.
    bounds: [f32; LANES],
    boxes: Boxes<'t, S, false>,
}

impl<S: Simd> Frame<'_, S> {
    /// The lane and the bound of the nearest child that is left, unless it is beyond `bar`.
    #[inline(always)]
    fn nearest(&self, bar: Rank) -> Option<(usize, f32)> {
        let bounds = f32x16::load_array_ref(self.boxes.simd, &self.bounds);
        let nearest = bounds.reduce_min();
        if nearest > bar.hit().osim {
            return None;
        }
        // Equal entries are built in the order of their keys, so the last tied lane has the winners.
        Some((bounds.simd_eq(nearest).to_bitmask().checked_ilog2()? as usize, nearest))
    }
}

pub struct Search<'a> {
    metric: Metric,
    removed: &'a HashSet<u64>,
    best: Best,
}

impl<'a> Search<'a> {
    pub fn new(metric: Metric, removed: &'a HashSet<u64>, wanted: usize) -> Self {
        Self { metric, removed, best: Best::new(wanted) }
    }

    pub fn hits(self) -> Vec<Hit> {
        self.best.hits()
    }

    #[inline(always)]
    pub fn visit<S: Simd>(&mut self, simd: S, trees: &[Tree], loose: &[Block]) -> Result<(), IndexError> {
        let mut frames: Vec<Frame<S>> = Vec::with_capacity(8);
        for tree in trees {
            let mut next = Some(tree.root);
            while let Some(link) = next {
                if tree.len > MOST_CACHED {
                    self.prefetch(tree, link, frames.last());
                }
                let block = tree.block(link.position())?;
                if link.is_node() {
                    let boxes = Boxes { simd, least: block, greatest: tree.block(link.position() + 1)? };
                    frames.push(Frame { bounds: self.measure(&boxes).into(), boxes });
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

    /// Sends for the blocks of `link`, and for those of the sibling that is likely to follow it.
    #[inline(always)]
    fn prefetch<S: Simd>(&self, tree: &Tree, link: Link, parent: Option<&Frame<S>>) {
        tree.prefetch(link);
        if let Some(parent) = parent
            && let Some((lane, _)) = parent.nearest(self.best.bar())
        {
            tree.prefetch(Link(parent.boxes.least.keys[lane]));
        }
    }

    /// The distance to each box, and infinity in the unused lanes.
    #[inline(always)]
    fn measure<S: Simd, const ARE_CASES: bool>(&self, boxes: &Boxes<S, ARE_CASES>) -> f32x16<S> {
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
            let Some((lane, nearest)) = frames.last()?.nearest(self.best.bar()) else {
                frames.pop();
                continue;
            };
            let Frame { bounds, boxes } = frames.last_mut()?;
            *bounds = strike_out(f32x16::load_array_ref(boxes.simd, bounds), 1 << lane).into();
            if Rank::new(nearest, boxes.greatest.keys[lane]) < self.best.bar() {
                return Some(Link(boxes.least.keys[lane]));
            }
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, leaf: &Block) {
        let distances = self.measure(&Boxes::<S, true> { simd, least: leaf, greatest: leaf });
        let mut lanes = distances.simd_le(self.best.bar().hit().osim).to_bitmask();
        if lanes == 0 {
            return;
        }
        let distances: [f32; LANES] = distances.into();
        let near = std::iter::from_fn(|| {
            let lane = (lanes != 0).then_some(lanes.trailing_zeros() as usize % LANES)?;
            lanes &= lanes - 1;
            Some(lane)
        });
        let present = near.filter(|lane| !self.removed.contains(&leaf.keys[*lane]));
        self.best.offer(simd, present.map(|lane| Rank::new(distances[lane], leaf.keys[lane])));
    }
}

#[inline(always)]
fn strike_out<S: Simd>(distances: f32x16<S>, lanes: u64) -> f32x16<S> {
    mask32x16::from_bitmask(distances.simd, lanes & 0xffff)
        .select(f32x16::splat(distances.simd, f32::INFINITY), distances)
}
