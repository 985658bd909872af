//! A tree of boxes, sixteen to a node, laid out as one run of blocks.
//!
//! A leaf is one block of cases. A node is two blocks that hold its children's least and greatest
//! values; the keys of the first are links to the children, and those of the second their greatest keys.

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
