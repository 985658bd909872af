//! The best hits so far.

#![allow(clippy::inline_always, reason = "vector code must be inlined into the function that enables its instructions")]

use std::collections::BinaryHeap;

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::Hit;
use super::block::LANES;

/// Orders by osim, and equals by falling key. The bits of a float that is not negative sort as it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank([u32; 3]);

impl Rank {
    /// No case beats this.
    const FIRST: Self = Self([0; 3]);
    /// Every case beats this.
    const VACANT: Self = Self::new(f32::MAX, 0);

    pub const fn new(osim: f32, key: u64) -> Self {
        Self([osim.to_bits(), (!key >> 32) as u32, !key as u32])
    }

    pub fn hit(self) -> Hit {
        let [osim, high, low] = self.0;
        Hit { key: !(u64::from(high) << 32 | u64::from(low)), osim: f32::from_bits(osim) }
    }
}

/// Up to [`LANES`] hits are kept in order in vectors, where an insertion needs no branch. More go into a heap.
pub struct Best {
    wanted: usize,
    /// Each word of the ranks. They end in the last lane, and the lanes before them hold [`Rank::FIRST`].
    few: [[u32; LANES]; 3],
    many: BinaryHeap<Rank>,
    bar: Rank,
}

impl Best {
    pub fn new(wanted: usize) -> Self {
        let first = LANES.saturating_sub(wanted);
        let few = Rank::VACANT.0.map(|word| std::array::from_fn(|lane| if lane < first { 0 } else { word }));
        Self { wanted, few, many: BinaryHeap::new(), bar: if wanted == 0 { Rank::FIRST } else { Rank::VACANT } }
    }

    /// What a case must beat to be a hit.
    pub fn bar(&self) -> Rank {
        self.bar
    }

    /// Keeps those of `ranks` that are among the best.
    #[inline(always)]
    pub fn offer<S: Simd>(&mut self, simd: S, ranks: impl Iterator<Item = Rank>) {
        if self.wanted > LANES {
            return ranks.for_each(|rank| self.offer_to_heap(rank));
        }
        let [osim, high, low] = &self.few;
        let load = u32x16::load_array_ref;
        let mut words = [load(simd, osim), load(simd, high), load(simd, low)];
        for rank in ranks {
            insert(simd, &mut words, rank);
        }
        self.few = [words[0].into(), words[1].into(), words[2].into()];
        self.bar = self.in_lane(LANES - 1);
    }

    fn offer_to_heap(&mut self, rank: Rank) {
        if self.many.len() < self.wanted {
            self.many.push(rank);
        } else if let Some(mut worst) = self.many.peek_mut().filter(|worst| rank < **worst) {
            *worst = rank;
        }
        if let Some(worst) = self.many.peek().filter(|_| self.many.len() == self.wanted) {
            self.bar = *worst;
        }
    }

    fn in_lane(&self, lane: usize) -> Rank {
        Rank([self.few[0][lane], self.few[1][lane], self.few[2][lane]])
    }

    pub fn hits(self) -> Vec<Hit> {
        let Some(first) = LANES.checked_sub(self.wanted) else {
            return self.many.into_sorted_vec().into_iter().map(Rank::hit).collect();
        };
        let end = (first..LANES).rfind(|lane| self.in_lane(*lane) < Rank::VACANT).map_or(first, |last| last + 1);
        (first..end).map(|lane| self.in_lane(lane).hit()).collect()
    }
}

/// Puts `rank` in its place, and moves those that it beats one lane on.
#[inline(always)]
fn insert<S: Simd>(simd: S, words: &mut [u32x16<S>; 3], Rank(new): Rank) {
    let zero = u32x16::splat(simd, 0);
    let previous = [zero.slide::<15>(words[0]), zero.slide::<15>(words[1]), zero.slide::<15>(words[2])];
    let (beats_this, beats_previous) = (beats(new, words), beats(new, &previous));
    for word in 0..3 {
        let arriving = beats_previous.select(previous[word], u32x16::splat(simd, new[word]));
        words[word] = beats_this.select(arriving, words[word]);
    }
}

#[inline(always)]
fn beats<S: Simd>(new: [u32; 3], [osim, high, low]: &[u32x16<S>; 3]) -> mask32x16<S> {
    let by_key = high.simd_gt(new[1]) | (high.simd_eq(new[1]) & low.simd_gt(new[2]));
    osim.simd_gt(new[0]) | (osim.simd_eq(new[0]) & by_key)
}
