//! A tree of boxes, sixteen to a node, laid out as one run of blocks.
//!
//! A leaf is one block of cases. A node is two blocks that hold its children's least and greatest
//! values; the keys of the first are links to the children, and those of the second their greatest keys.

#![allow(clippy::trivially_copy_pass_by_ref, reason = "a prefetch needs the address")]

use super::IndexError;
use super::block::{Block, Entry};
use super::file::MappedBlocks;

/// Where a leaf or a node starts, and which of the two it is.
#[derive(Debug, Clone, Copy)]
pub struct Link(pub u64);

impl Link {
    pub fn to_leaf(position: usize) -> Self {
        Self((position as u64) << 1)
    }

    pub fn to_node(position: usize) -> Self {
        Self((position as u64) << 1 | 1)
    }

    pub fn position(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_node(self) -> bool {
        self.0 & 1 == 1
    }
}

#[derive(Debug)]
pub enum Blocks {
    InMemory(Vec<Block>),
    Mapped(MappedBlocks),
}

/// An index of a fixed set of entries.
#[derive(Debug)]
pub struct Tree {
    pub blocks: Blocks,
    pub root: Link,
    pub len: usize,
}

impl Tree {
    pub fn is_mapped(&self) -> bool {
        matches!(self.blocks, Blocks::Mapped(_))
    }

    pub fn block_count(&self) -> usize {
        match &self.blocks {
            Blocks::InMemory(blocks) => blocks.len(),
            Blocks::Mapped(blocks) => blocks.len(),
        }
    }

    #[inline]
    pub fn block(&self, position: usize) -> Result<&Block, IndexError> {
        match &self.blocks {
            Blocks::InMemory(blocks) => Ok(&blocks[position]),
            Blocks::Mapped(blocks) => blocks.get(position),
        }
    }

    /// Asks for all of a leaf or a node at once, since waiting for memory column by column takes longer than measuring.
    #[inline]
    pub fn prefetch(&self, link: Link) {
        let blocks = match &self.blocks {
            Blocks::InMemory(blocks) => blocks,
            Blocks::Mapped(blocks) => blocks.unchecked(),
        };
        for block in blocks.iter().skip(link.position()).take(1 + usize::from(link.is_node())) {
            bytemuck::bytes_of(block).iter().step_by(align_of::<Block>()).for_each(prefetch_line);
        }
    }

    /// Appends every entry to `entries`.
    pub fn collect_into(&self, entries: &mut Vec<Entry>) -> Result<(), IndexError> {
        entries.reserve(self.len);
        let mut links = vec![self.root];
        while let Some(link) = links.pop() {
            let block = self.block(link.position())?;
            if link.is_node() {
                links.extend(block.keys[..block.len()].iter().rev().copied().map(Link));
            } else {
                entries.extend(block.entries());
            }
        }
        Ok(())
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "prefetching has no safe interface")]
#[inline]
fn prefetch_line(byte: &u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and the instruction is only a hint.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: &u8) {}
