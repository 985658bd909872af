//! The envelope of every stored value. It describes and checks itself, so that a value can be
//! found and trusted in raw bytes even when sled can no longer open them.

use sled::IVec;
use xxhash_rust::xxh3::xxh3_64;

use super::error::{Error, Result};

/// Starts each frame. No UTF-8 text holds its first byte, so users' text cannot pose as a frame.
pub const MARK: [u8; 4] = *b"\xffcbr";

const HEADER_BYTES: usize = MARK.len() + 8 + 2 + 4;
const CHECKSUM_BYTES: usize = 8;

/// A value with its key and the commit that wrote it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a> {
    pub commit: u64,
    pub key: &'a [u8],
    /// The value's length and its LZ4 block; nothing for a deletion.
    packed: &'a [u8],
}

/// The frame of `value`. An empty value is a deletion.
pub fn wrap(commit: u64, key: &[u8], value: &[u8]) -> IVec {
    let packed = if value.is_empty() { Vec::new() } else { lz4_flex::block::compress_prepend_size(value) };
    let mut bytes = Vec::with_capacity(HEADER_BYTES + key.len() + packed.len() + CHECKSUM_BYTES);
    bytes.extend(MARK);
    bytes.extend(commit.to_le_bytes());
    bytes.extend((key.len() as u16).to_le_bytes());
    bytes.extend((packed.len() as u32).to_le_bytes());
    bytes.extend(key);
    bytes.extend(packed);
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes.into()
}

/// The value in a frame that must be whole and have `key`.
pub fn unwrap(key: &[u8], framed: &[u8]) -> Result<Vec<u8>> {
    let value = Frame::parse(framed).filter(|frame| frame.key == key).and_then(Frame::value);
    value.ok_or_else(|| Error::damaged("a record fails its checksum"))
}

impl<'a> Frame<'a> {
    /// The frame at the start of `bytes`, if it is whole.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (commit, rest) = bytes.strip_prefix(&MARK)?.split_first_chunk()?;
        let (key_bytes, rest) = rest.split_first_chunk()?;
        let (packed_bytes, rest) = rest.split_first_chunk()?;
        let (key, rest) = rest.split_at_checked(u16::from_le_bytes(*key_bytes).into())?;
        let (packed, rest) = rest.split_at_checked(u32::from_le_bytes(*packed_bytes) as usize)?;
        let is_whole = xxh3_64(&bytes[..bytes.len() - rest.len()]).to_le_bytes() == *rest.first_chunk()?;
        is_whole.then_some(Self { commit: u64::from_le_bytes(*commit), key, packed })
    }

    pub fn is_deletion(self) -> bool {
        self.packed.is_empty()
    }

    /// How many bytes the whole frame takes.
    pub fn size(self) -> usize {
        HEADER_BYTES + self.key.len() + self.packed.len() + CHECKSUM_BYTES
    }

    /// The checksum has vouched for the length that this allocates.
    fn value(self) -> Option<Vec<u8>> {
        if self.is_deletion() { Some(Vec::new()) } else { lz4_flex::block::decompress_size_prepended(self.packed).ok() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_or_missing_tail_is_noticed() {
        let bytes = wrap(7, b"key", b"a value").to_vec();
        assert_eq!(unwrap(b"key", &bytes).unwrap(), b"a value");
        assert!(unwrap(b"another key", &bytes).is_err());
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Frame::parse(&damaged), None);
            assert_eq!(Frame::parse(&bytes[..bit / 8]), None);
        }
    }
}
