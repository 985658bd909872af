//! The little that we must know of the log file of sled 0.34.7.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The log is a row of segments of this size, and no message crosses from one into the next.
pub const SEGMENT_BYTES: u64 = 512 << 10;

/// One segment of the log.
pub struct Segment {
    /// Where it starts in the file.
    pub offset: u64,
    /// Its place in the order of writing; none if it is free or its header is damaged.
    pub place: Option<u64>,
}

pub fn segments(log: &File) -> io::Result<impl Iterator<Item = Segment>> {
    let offsets = (0..log.metadata()?.len()).step_by(SEGMENT_BYTES as usize);
    Ok(offsets.map(|offset| Segment { offset, place: read_place(log, offset) }))
}

fn read_place(log: &File, offset: u64) -> Option<u64> {
    let mut header = [0; 20];
    log.read_exact_at(&mut header, offset).ok()?;
    let (checksum, rest) = header.split_first_chunk()?;
    let place = u64::from_le_bytes(*rest.first_chunk()?) ^ (u64::MAX >> 1);
    (!u32::from_le_bytes(*checksum) == crc32fast::hash(rest)).then_some(place)
}
