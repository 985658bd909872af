//! The envelope of every stored value. It describes and checks itself, so that a value can be
//! found and trusted in raw bytes even when sled can no longer open them.

use xxhash_rust::xxh3::xxh3_64;

/// Starts each frame. No UTF-8 text holds its first byte, so users' text cannot pose as a frame.
pub const MARK: [u8; 4] = *b"\xffcbr";

/// A value with its key and the commit that wrote it. An empty value is a deletion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a> {
    pub commit: u64,
    pub key: &'a [u8],
    pub value: &'a [u8],
}

impl<'a> Frame<'a> {
    const HEADER_BYTES: usize = MARK.len() + 8 + 2 + 4;

    pub fn to_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::HEADER_BYTES + self.key.len() + self.value.len() + 8);
        bytes.extend(MARK);
        bytes.extend(self.commit.to_le_bytes());
        bytes.extend((self.key.len() as u16).to_le_bytes());
        bytes.extend((self.value.len() as u32).to_le_bytes());
        bytes.extend(self.key);
        bytes.extend(self.value);
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    /// The frame at the start of `bytes`, if it is whole.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (commit, rest) = bytes.strip_prefix(&MARK)?.split_first_chunk()?;
        let (key_bytes, rest) = rest.split_first_chunk()?;
        let (value_bytes, rest) = rest.split_first_chunk()?;
        let (key, rest) = rest.split_at_checked(u16::from_le_bytes(*key_bytes).into())?;
        let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*value_bytes) as usize)?;
        let is_whole = xxh3_64(&bytes[..bytes.len() - rest.len()]).to_le_bytes() == *rest.first_chunk()?;
        is_whole.then_some(Self { commit: u64::from_le_bytes(*commit), key, value })
    }

    /// Where the value starts within the frame.
    pub fn value_offset(self) -> usize {
        Self::HEADER_BYTES + self.key.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_or_missing_tail_is_noticed() {
        let frame = Frame { commit: 7, key: b"key", value: b"a value" };
        let bytes = frame.to_bytes();
        assert_eq!(Frame::parse(&bytes), Some(frame));
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Frame::parse(&damaged), None);
            assert_eq!(Frame::parse(&bytes[..bit / 8]), None);
        }
    }
}
