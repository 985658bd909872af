//! A copy of whatever sled may erase as it opens.
//!
//! Sled takes the first bad byte in the recent part of its log for a torn write, and zeroes all that
//! follows. That part is therefore copied first, and the copy goes only once the last commit has
//! been found. In a damaged store it stays, for salvage.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::folder::entries;
use super::segments::{SEGMENT_BYTES, Segment, segments};

/// Freeing a buffer of a whole segment would make glibc serve sled's large tables from the heap, and clear them.
const PIECE_BYTES: usize = 16 << 10;

/// Where the copy of `database` is. It has the same layout.
pub fn folder_of(database: &Path) -> PathBuf {
    database.with_extension("rescue")
}

/// Makes the copy, unless an earlier one is there: since that one, the database can only have got worse.
pub fn copy_recent(database: &Path) -> io::Result<()> {
    let (rescue, draft) = (folder_of(database), database.with_extension("rescuing"));
    if rescue.exists() {
        return Ok(());
    }
    let _ = fs::remove_dir_all(&draft);
    let copied = copy_into(database, &draft).and_then(|()| fs::rename(&draft, rescue));
    copied.inspect_err(|_| drop(fs::remove_dir_all(&draft)))
}

fn copy_into(database: &Path, copy: &Path) -> io::Result<()> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // A snapshot is named for the place in the log from which sled reads on, and a blob for its own place.
    let snapshots =
        entries(database).filter_map(|file| u64::from_str_radix(name(&file).strip_prefix("snap.")?, 16).ok());
    let recent = snapshots.max().unwrap_or(0) / SEGMENT_BYTES * SEGMENT_BYTES;

    fs::create_dir_all(copy.join("blobs"))?;
    let (log, out) = (File::open(database.join("db"))?, File::create(copy.join("db"))?);
    let mut piece = [0; PIECE_BYTES];
    let erasable = segments(&log)?.filter(|segment| segment.place.is_none_or(|place| place >= recent));
    for (Segment { offset, .. }, number) in erasable.zip(0..) {
        for start in (0..SEGMENT_BYTES).step_by(PIECE_BYTES) {
            let length = log.read_at(&mut piece, offset + start)?;
            // A free segment is all zeros, as is the end of the last one.
            if piece[..length] != [0; PIECE_BYTES][..length] {
                out.write_all_at(&piece[..length], number * SEGMENT_BYTES + start)?;
            }
        }
        out.set_len((number + 1) * SEGMENT_BYTES)?;
    }
    let blobs =
        entries(&database.join("blobs")).filter(|blob| name(blob).parse().is_ok_and(|place: u64| place >= recent));
    blobs.into_iter().try_for_each(|blob| fs::copy(&blob, copy.join("blobs").join(name(&blob))).map(drop))
}
