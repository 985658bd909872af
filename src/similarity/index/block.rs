//! Sixteen entries stored column by column, so that one vector instruction reads a column.

#![allow(clippy::inline_always, reason = "vector code must be inlined into the function that enables its instructions")]

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use crate::similarity::features::{Features, UNKNOWN, code, count, real};
use crate::similarity::metric::{Lanes, Region};

pub const LANES: usize = 16;

/// A key and the features of its case.
pub type Entry = (u64, Features);

/// Up to [`LANES`] entries. The layout is the file's as well.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block {
    /// Of the bytes after it. It is set as the block is written to a file.
    pub checksum: u64,
    len: u32,
    counts_in_use: u32,
    padding: [u8; 16],
    counts: [[u8; LANES]; count::COLUMNS],
    reals: [[f32; LANES]; real::COLUMNS],
    codes: [[u32; LANES]; code::COLUMNS],
    pub keys: [u64; LANES],
}

impl Block {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut block = Self::zeroed();
        for entry in entries {
            block.push(entry);
        }
        block
    }

    pub fn len(&self) -> usize {
        LANES.min(self.len as usize)
    }

    pub fn push(&mut self, (key, features): &Entry) {
        fn set<T: Copy>(columns: &mut [[T; LANES]], lane: usize, values: &[T]) {
            for (column, value) in columns.iter_mut().zip(values) {
                column[lane] = *value;
            }
        }
        let lane = self.len();
        self.keys[lane] = *key;
        set(&mut self.reals, lane, &features.reals);
        set(&mut self.codes, lane, &features.codes);
        set(&mut self.counts, lane, &features.counts);
        self.counts_in_use |= features.counts_in_use();
        self.len += 1;
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        (0..self.len()).map(|lane| {
            let features = Features {
                reals: from_fn(|column| self.reals[column][lane]),
                codes: from_fn(|column| self.codes[column][lane]),
                counts: from_fn(|column| self.counts[column][lane]),
            };
            (self.keys[lane], features)
        })
    }

    /// The least value in each column.
    pub fn least(&self) -> Features {
        self.reduce(f32::min, u32::min, u8::min)
    }

    /// The greatest key, and the greatest value in each column.
    pub fn greatest(&self) -> Entry {
        (self.pick(&self.keys, u64::max), self.reduce(f32::max, u32::max, u8::max))
    }

    fn reduce(
        &self,
        real: impl Fn(f32, f32) -> f32,
        code: impl Fn(u32, u32) -> u32,
        count: impl Fn(u8, u8) -> u8,
    ) -> Features {
        Features {
            reals: from_fn(|column| self.pick(&self.reals[column], &real)),
            codes: from_fn(|column| self.pick(&self.codes[column], &code)),
            counts: from_fn(|column| self.pick(&self.counts[column], &count)),
        }
    }

    fn pick<T: Copy>(&self, column: &[T; LANES], choose: impl Fn(T, T) -> T) -> T {
        column[..self.len()].iter().copied().fold(column[0], choose)
    }
}

/// Sixteen boxes, from the entries of one block to those of another. Cases are boxes without extent.
pub struct Boxes<'a, S, const ARE_CASES: bool> {
    pub simd: S,
    pub least: &'a Block,
    pub greatest: &'a Block,
}

impl<S: Simd, const ARE_CASES: bool> Boxes<'_, S, ARE_CASES> {
    /// Naming the same block lets the compiler read each column of a leaf once.
    #[inline(always)]
    fn greatest(&self) -> &Block {
        if ARE_CASES { self.least } else { self.greatest }
    }

    #[inline(always)]
    fn widen(&self, counts: &[u8; LANES]) -> f32x16<S> {
        let mut wide = [0.0; LANES];
        for lane in 0..LANES {
            wide[lane] = f32::from(counts[lane]);
        }
        f32x16::load_array(self.simd, wide)
    }
}

impl<S: Simd, const ARE_CASES: bool> Region for Boxes<'_, S, ARE_CASES> {
    type Lanes = f32x16<S>;
    const ARE_CASES: bool = ARE_CASES;

    #[inline(always)]
    fn splat(&self, value: f32) -> f32x16<S> {
        f32x16::splat(self.simd, value)
    }

    #[inline(always)]
    fn reals(&self, column: usize) -> [f32x16<S>; 2] {
        [
            f32x16::load_array_ref(self.simd, &self.least.reals[column]),
            f32x16::load_array_ref(self.simd, &self.greatest().reals[column]),
        ]
    }

    #[inline(always)]
    fn counts(&self, column: usize) -> [f32x16<S>; 2] {
        [self.widen(&self.least.counts[column]), self.widen(&self.greatest().counts[column])]
    }

    #[inline(always)]
    fn counts_in_use(&self) -> u32 {
        self.greatest().counts_in_use
    }

    #[inline(always)]
    fn unless_code_within(&self, column: usize, least: u32, greatest: u32, cost: f32) -> f32x16<S> {
        let codes = u32x16::load_array_ref(self.simd, &self.least.codes[column]);
        if ARE_CASES {
            return (codes - least).simd_gt(greatest - least).select(self.splat(cost), self.splat(0.0));
        }
        let above = codes.simd_gt(greatest);
        let below = u32x16::load_array_ref(self.simd, &self.greatest().codes[column]).simd_lt(least);
        (above | below).select(self.splat(cost), self.splat(0.0))
    }
}

impl<S: Simd> Lanes for f32x16<S> {
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        self.min(other)
    }

    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_unknown(self, then: f32, otherwise: f32) -> Self {
        self.simd_le(UNKNOWN).select(Self::splat(self.simd, then), Self::splat(self.simd, otherwise))
    }
}
