//! Saving the intact cases of a damaged store.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::blocks::occupied;
use super::error::{During, Result};
use super::folder::entries;
use super::frame::{Frame, MARK, unwrap};
use super::key::Kind;
use super::segments::SEGMENT_BYTES;
use super::{Batch, Folder, rescue};

/// Where the newest whole frame of a block lies.
struct Find {
    commit: u64,
    file: PathBuf,
    offset: u64,
    size: usize,
}

/// Every block that is still whole, found in the raw files without sled. It writes nothing, so it
/// also works on a full disk and in a read-only folder.
pub fn salvage(folder: &Folder) -> Result<impl Iterator<Item = Result<Batch>>> {
    let database = folder.database();
    let mut finds = BTreeMap::new();
    for database in [database.with_extension("old"), rescue::folder_of(&database), database] {
        for file in entries(&database).chain(entries(&database.join("blobs"))).filter(|file| file.is_file()) {
            search_file(&file, &mut finds).during("read", &file)?;
        }
    }
    Ok(finds.into_iter().map(|(number, Find { file, offset, size, .. })| {
        let mut framed = vec![0; size];
        File::open(&file).and_then(|open| open.read_exact_at(&mut framed, offset)).during("read", &file)?;
        let block = unwrap(&Kind::Block.numbered(number), &framed)?;
        let mut batch = Batch::default();
        if !block.is_empty() {
            batch.push_run(occupied(number, &block)?.map(|(_, bytes)| bytes).collect());
        }
        Ok(batch)
    }))
}

fn search_file(file: &Path, finds: &mut BTreeMap<u64, Find>) -> io::Result<()> {
    // A blob is one message.
    let piece_bytes = if file.ends_with("db") { SEGMENT_BYTES } else { u64::MAX };
    let (mut open, mut piece, mut start) = (File::open(file)?, Vec::new(), 0);
    while open.by_ref().take(piece_bytes).read_to_end(&mut piece)? > 0 {
        for at in (0..piece.len()).filter(|at| piece[*at] == MARK[0]) {
            let Some(frame) = Frame::parse(&piece[at..]) else { continue };
            let Some(number) = Kind::Block.number_in(frame.key) else { continue };
            if finds.get(&number).is_none_or(|known| known.commit < frame.commit) {
                let find =
                    Find { commit: frame.commit, file: file.into(), offset: start + at as u64, size: frame.size() };
                finds.insert(number, find);
            }
        }
        start += piece.len() as u64;
        piece.clear();
    }
    Ok(())
}
