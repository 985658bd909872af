//! Cases from and to JSON Lines, on all cores.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use crate::input::{InputError, Lines, parse_json_line};
use crate::store::{self, Batch, Filter};

/// An import waits in memory until its last line has proved good, at about 300 bytes a case.
const MAX_IMPORT_CASES: usize = 20_000_000;

/// How much text is read while the text before it is parsed.
const CHUNK_BYTES: usize = 2 << 20;

/// How many lines one thread takes at a time.
const TASK_LINES: usize = 128;

#[derive(Default)]
struct Chunk {
    text: Vec<u8>,
    /// Each line's number and its place in the text.
    lines: Vec<(usize, Range<usize>)>,
}

impl Chunk {
    fn read(from: &mut Lines) -> Result<Self, InputError> {
        let mut chunk = Self { text: Vec::with_capacity(CHUNK_BYTES + 4096), lines: Vec::new() };
        while chunk.text.len() < CHUNK_BYTES {
            let start = chunk.text.len();
            let Some(number) = from.read_into(&mut chunk.text)? else { break };
            chunk.lines.push((number, start..chunk.text.len()));
        }
        Ok(chunk)
    }

    fn parse(&self, file: &str) -> Vec<Result<Batch, InputError>> {
        let parse_lines = |lines: &[(usize, Range<usize>)]| {
            let mut batch = Batch::default();
            for (number, place) in lines {
                batch.push(&parse_json_line(file, *number, &self.text[place.clone()])?);
            }
            Ok(batch)
        };
        self.lines.par_chunks(TASK_LINES).map(parse_lines).collect()
    }
}

/// Adds the cases in `path` (`-` for standard input) to `batch`, and tells `progress` the bytes read.
pub fn read_cases(path: &Path, batch: &mut Batch, progress: impl Fn(u64)) -> Result<(), InputError> {
    let mut lines = Lines::open(path)?;
    let file = lines.name().to_owned();
    let mut chunk = Chunk::read(&mut lines)?;
    while !chunk.lines.is_empty() {
        let (next, parsed) = rayon::join(|| Chunk::read(&mut lines), || chunk.parse(&file));
        for part in parsed {
            batch.append(part?);
        }
        if batch.len() > MAX_IMPORT_CASES {
            return Err(InputError::new(file, format!("one import takes at most {MAX_IMPORT_CASES} cases")));
        }
        progress(chunk.text.len() as u64);
        chunk = next?;
    }
    Ok(())
}

/// The cases of `batch` that pass `filter`, as pieces of JSON Lines in their order.
pub fn to_json_lines(batch: &Batch, filter: &Filter) -> store::Result<Vec<Vec<u8>>> {
    let write_lines = |first: usize| {
        let mut text = Vec::new();
        for case in batch.cases(first..batch.len().min(first + TASK_LINES)) {
            let case = case?;
            if filter.admits(&case) {
                serde_json::to_writer(&mut text, &case).expect("a case is plain data");
                text.push(b'\n');
            }
        }
        Ok(text)
    };
    (0..batch.len()).into_par_iter().step_by(TASK_LINES).map(write_lines).collect()
}
