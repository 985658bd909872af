//! Building a tree, by splitting the entries again and again where they differ most.

use std::ops::Range;

use super::block::{Block, Entry, LANES};
use super::tree::{Blocks, Link, Tree};
use crate::similarity::features::{Features, code, real};
use crate::similarity::metric::{COLUMNS, column_costs};

/// How many pairs of entries are compared to choose the column of a split.
const SAMPLES: usize = 24;

/// A split between unequal values may leave one side as little as this part, which bounds the depth.
const MOST_LOPSIDED: usize = 32;

/// Smaller parts are split into full leaves even through equal values, to keep the index compact.
const SMALLEST_UNEVEN_SPLIT: usize = 3 * LANES;

pub fn build(entries: &[Entry]) -> Tree {
    let mut builder = Builder { entries, costs: column_costs(), blocks: Vec::with_capacity(entries.len() / 12) };
    let mut slots: Vec<_> = (0..entries.len() as u64).map(Slot).collect();
    let root = builder.subtree(&mut slots);
    Tree { blocks: Blocks::InMemory(builder.blocks), root, len: entries.len() }
}

/// An entry's position in the low half, under its value in the column that is being split.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot(u64);

impl Slot {
    fn position(self) -> usize {
        self.0 as u32 as usize
    }

    fn value(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn with_value(self, value: u32) -> Self {
        Self(u64::from(value) << 32 | self.position() as u64)
    }
}

struct Builder<'a> {
    entries: &'a [Entry],
    costs: [(f32, f32); COLUMNS],
    blocks: Vec<Block>,
}

impl Builder<'_> {
    fn subtree(&mut self, slots: &mut [Slot]) -> Link {
        if slots.len() <= LANES {
            self.blocks.push(Block::of(slots.iter().map(|slot| &self.entries[slot.position()])));
            return Link::to_leaf(self.blocks.len() - 1);
        }
        let mut node = [Block::of([]); 2];
        for part in self.parts(slots) {
            let child = self.subtree(&mut slots[part]);
            node[0].push(&(child.0, self.blocks[child.position()].least()));
            node[1].push(&self.blocks[child.position() + usize::from(child.is_node())].greatest());
        }
        self.blocks.extend(node);
        Link::to_node(self.blocks.len() - 2)
    }

    /// Divides `slots` among the children of one node.
    fn parts(&self, slots: &mut [Slot]) -> Vec<Range<usize>> {
        // Sixteen boxes cost no more to measure than three, so a node above the lowest level uses all its lanes.
        let child_capacity = if slots.len() <= LANES * LANES { LANES } else { LANES * LANES };
        let mut parts = Vec::with_capacity(LANES);
        parts.push(0..slots.len());
        while parts.len() < LANES {
            let overfull = parts.iter().cloned().enumerate().filter(|(_, part)| part.len() > child_capacity);
            let Some((index, part)) = overfull.max_by_key(|(_, part)| part.len()) else { break };
            // An uneven split may need one more leaf, for which the node must have a lane.
            let has_spare_leaf = || parts.iter().map(|part| part.len().div_ceil(LANES)).sum::<usize>() < LANES;
            let may_be_uneven = child_capacity > LANES || part.len() >= SMALLEST_UNEVEN_SPLIT && has_spare_leaf();
            let cut = part.start + self.split(&mut slots[part.clone()], may_be_uneven);
            parts.splice(index..=index, [part.start..cut, cut..part.end]);
        }
        parts
    }

    /// Orders `slots` around a cut near the middle, and returns the cut.
    fn split(&self, slots: &mut [Slot], may_be_uneven: bool) -> usize {
        let column = self.widest_column(slots);
        for slot in &mut *slots {
            *slot = slot.with_value(sortable(&self.entries[slot.position()].1, column));
        }
        let middle = slots.len().div_ceil(2 * LANES) * LANES;
        let pivot = slots.select_nth_unstable(middle).1.value();
        if !may_be_uneven {
            return middle;
        }
        // Cutting through equal values, such as one workload's cases, would make the two boxes overlap.
        let below = slots[..middle].iter().filter(|slot| slot.value() < pivot).count();
        let up_to = middle + slots[middle..].iter().filter(|slot| slot.value() == pivot).count();
        let margin = (slots.len() / MOST_LOPSIDED).max(LANES / 2);
        let clean_cuts = [below, up_to].into_iter().filter(|cut| *cut >= margin && cut + margin <= slots.len());
        let cut = clean_cuts.min_by_key(|cut| cut.abs_diff(middle)).unwrap_or(middle);
        if cut != middle {
            slots.select_nth_unstable(cut);
        }
        cut
    }

    fn widest_column(&self, slots: &[Slot]) -> usize {
        let pairs = SAMPLES.min(slots.len() / 2);
        let stride = slots.len() / 2 / pairs;
        let features = |index: usize| &self.entries[slots[index].position()].1;
        let mut spreads = [0.0; COLUMNS];
        for pair in 0..pairs {
            let gaps = gaps(features(pair * stride), features(slots.len() / 2 + pair * stride));
            for ((spread, gap), (unit, most)) in spreads.iter_mut().zip(&gaps).zip(&self.costs) {
                *spread += (gap * unit).min(*most).powi(2);
            }
        }
        (0..COLUMNS).max_by(|a, b| f32::total_cmp(&spreads[*a], &spreads[*b])).unwrap_or(0)
    }
}

fn gaps(a: &Features, b: &Features) -> [f32; COLUMNS] {
    let mut gaps = [0.0; COLUMNS];
    let (reals, rest) = gaps.split_at_mut(real::COLUMNS);
    let (codes, counts) = rest.split_at_mut(code::COLUMNS);
    for (gap, (a, b)) in reals.iter_mut().zip(a.reals.iter().zip(&b.reals)) {
        *gap = (a - b).abs();
    }
    for (gap, (a, b)) in codes.iter_mut().zip(a.codes.iter().zip(&b.codes)) {
        *gap = f32::from(a != b);
    }
    for (gap, (a, b)) in counts.iter_mut().zip(a.counts.iter().zip(&b.counts)) {
        *gap = f32::from(a.abs_diff(*b));
    }
    gaps
}

/// A column's value as an integer of the same order.
fn sortable(features: &Features, column: usize) -> u32 {
    if let Some(real) = features.reals.get(column) {
        return if real.is_sign_negative() { !real.to_bits() } else { real.to_bits() | 1 << 31 };
    }
    let column = column - real::COLUMNS;
    features.codes.get(column).copied().unwrap_or_else(|| features.counts[column - code::COLUMNS].into())
}
