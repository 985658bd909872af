//! A tree in a file: a header, then the blocks as they lie in memory.
//!
//! The file is mapped, and each block is checked against its checksum when it is first used, so a
//! search reads only what it visits and never trusts a damaged byte.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable, bytes_of};
use memmap2::Mmap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::block::Block;
use super::tree::{Blocks, Link, Tree};
use super::{IndexError, Stamp};

/// Raise the last digit when the layout or the meaning of a feature changes. Byte order changes it too.
const FORMAT: u64 = u64::from_be_bytes(*b"cbridx02");

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Header {
    checksum: u64,
    format: u64,
    taxonomies: u64,
    stamp: Stamp,
    entries: u64,
    blocks: u64,
    root: u64,
    padding: [u64; 6],
}

/// The checksum of all but the first field.
fn checksum(record: &impl Pod, seed: u64) -> u64 {
    xxh3_64_with_seed(&bytes_of(record)[size_of::<u64>()..], seed)
}

/// Ties a block to its file and its place there, so that a misplaced one counts as damaged.
fn block_checksum(block: &Block, header_checksum: u64, position: usize) -> u64 {
    checksum(block, header_checksum ^ position as u64)
}

#[derive(Debug)]
pub struct MappedBlocks {
    map: Mmap,
    header_checksum: u64,
    checked: Vec<AtomicBool>,
}

impl MappedBlocks {
    pub fn len(&self) -> usize {
        self.checked.len()
    }

    /// Every block, of which any may be damaged.
    #[inline]
    pub fn unchecked(&self) -> &[Block] {
        bytemuck::cast_slice(&self.map[size_of::<Header>()..])
    }

    #[inline]
    pub fn get(&self, position: usize) -> Result<&Block, IndexError> {
        let Some(checked) = self.checked.get(position) else { return Err(IndexError::Damaged) };
        let block = &self.unchecked()[position];
        if !checked.load(Relaxed) {
            if block.checksum != block_checksum(block, self.header_checksum, position) {
                return Err(IndexError::Damaged);
            }
            checked.store(true, Relaxed);
        }
        Ok(block)
    }
}

/// Replaces `path` in one step. It is not synced: what a power cut tears is detected and rebuilt.
pub fn write(path: &Path, tree: &Tree, stamp: Stamp, taxonomies: u64) -> Result<(), IndexError> {
    // A fixed name, so that killed writers leave one stray file at most.
    let draft = path.with_added_extension("new");
    let written = write_to(&draft, tree, stamp, taxonomies).and_then(|()| Ok(fs::rename(&draft, path)?));
    if written.is_err() {
        // The first error is the one to report, and on a full disk the space matters.
        let _ = fs::remove_file(&draft);
    }
    written
}

fn write_to(path: &Path, tree: &Tree, stamp: Stamp, taxonomies: u64) -> Result<(), IndexError> {
    let (entries, blocks) = (tree.len as u64, tree.block_count() as u64);
    let mut header =
        Header { format: FORMAT, taxonomies, stamp, entries, blocks, root: tree.root.0, ..Header::zeroed() };
    header.checksum = checksum(&header, 0);
    let mut out = BufWriter::with_capacity(1 << 18, File::create(path)?);
    out.write_all(bytes_of(&header))?;
    for position in 0..tree.block_count() {
        let mut block = *tree.block(position)?;
        block.checksum = block_checksum(&block, header.checksum, position);
        out.write_all(bytes_of(&block))?;
    }
    Ok(out.flush()?)
}

pub fn open(path: &Path, taxonomies: u64) -> Result<(Tree, Stamp), IndexError> {
    let map = map(&File::open(path)?)?;
    let (header, blocks) = map.split_at_checked(size_of::<Header>()).ok_or(IndexError::Damaged)?;
    let header: Header = bytemuck::pod_read_unaligned(header);
    if header.checksum != checksum(&header, 0) {
        return Err(IndexError::Damaged);
    }
    if (header.format, header.taxonomies) != (FORMAT, taxonomies) {
        return Err(IndexError::Stale);
    }
    if header.blocks.checked_mul(size_of::<Block>() as u64) != Some(blocks.len() as u64) {
        return Err(IndexError::Damaged);
    }
    let checked = (0..header.blocks).map(|_| AtomicBool::new(false)).collect();
    let blocks = Blocks::Mapped(MappedBlocks { map, header_checksum: header.checksum, checked });
    Ok((Tree { blocks, root: Link(header.root), len: header.entries as usize }, header.stamp))
}

#[allow(unsafe_code, reason = "mapping a file has no safe interface")]
fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the bytes must not change while they are mapped. An index is only ever replaced by a
    // rename, which leaves the mapped file as it is, and any bytes are a valid `Block`.
    unsafe { Mmap::map(file) }
}
