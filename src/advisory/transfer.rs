//! Cases from and to JSON Lines, on all cores.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use crate::input::{InputError, Lines, parse_json_line};
use crate::store::{self, Batch, Filter, RUN_CASES, Run};

/// An import waits in memory until its last line has proved good, at about 400 bytes a case.
const MAX_IMPORT_CASES: usize = 20_000_000;

/// How much text is read while the text before it is parsed.
const CHUNK_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Chunk {
    text: Vec<u8>,
    /// Each line's number and its place in the text.
    lines: Vec<(usize, Range<usize>)>,
}

impl Chunk {
    /// Replaces its lines with the next ones.
    fn read(&mut self, from: &mut Lines) -> Result<(), InputError> {
        self.text.clear();
        self.lines.clear();
        while self.text.len() < CHUNK_BYTES {
            let start = self.text.len();
            let Some(number) = from.read_into(&mut self.text)? else { break };
            self.lines.push((number, start..self.text.len()));
        }
        Ok(())
    }

    fn parse(&self, file: &str, whole: &Batch) -> Vec<Result<Batch, InputError>> {
        let parse_lines = |lines: &[(usize, Range<usize>)]| {
            let mut batch = whole.sibling();
            for (number, place) in lines {
                batch.push(&parse_json_line(file, *number, &self.text[place.clone()])?);
            }
            Ok(batch)
        };
        self.lines.par_chunks(RUN_CASES).map(parse_lines).collect()
    }
}

/// Adds the cases in `path` (`-` for standard input) to `batch`, and tells `progress` the bytes read.
pub fn read_cases(path: &Path, batch: &mut Batch, progress: impl Fn(u64)) -> Result<(), InputError> {
    let mut lines = Lines::open(path)?;
    let file = lines.name().to_owned();
    let (mut chunk, mut next) = (Chunk::default(), Chunk::default());
    let mut count = batch.len();
    chunk.read(&mut lines)?;
    while !chunk.lines.is_empty() {
        let (read, parsed) = rayon::join(|| next.read(&mut lines), || chunk.parse(&file, batch));
        for part in parsed {
            let part = part?;
            count += part.len();
            batch.append(part);
        }
        if count > MAX_IMPORT_CASES {
            return Err(InputError::new(file, format!("one import takes at most {MAX_IMPORT_CASES} cases")));
        }
        progress(chunk.text.len() as u64);
        read?;
        std::mem::swap(&mut chunk, &mut next);
    }
    Ok(())
}

/// The cases of `batch` that pass `filter`, as pieces of JSON Lines in their order.
pub fn to_json_lines(batch: &Batch, filter: &Filter) -> store::Result<Vec<Vec<u8>>> {
    let write_lines = |run: &Run| {
        let mut text = Vec::new();
        for case in run.cases() {
            let case = case?;
            if filter.admits(&case) {
                serde_json::to_writer(&mut text, &case).expect("a case is plain data");
                text.push(b'\n');
            }
        }
        Ok(text)
    };
    batch.runs().par_iter().map(write_lines).collect()
}
