//! JSON Lines, read one bounded line at a time.

use std::io::{BufRead, Read};
use std::path::Path;

use super::{InputError, MAX_DOCUMENT_BYTES, name_of, open_text};

/// The lines of a file that are not blank.
pub struct Lines {
    text: Box<dyn BufRead + Send>,
    name: String,
    number: usize,
    /// The last line was too long, and its rest is still to be passed over.
    is_in_long_line: bool,
}

impl Lines {
    /// Opens `path`, where `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        Ok(Self { text: Box::new(open_text(path)?), name: name_of(path), number: 0, is_in_long_line: false })
    }

    /// How messages name the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Appends the next line to `buffer` and gives its number, or `None` at the end.
    /// After an error that names a line, reading can go on with the next.
    pub fn read_into(&mut self, buffer: &mut Vec<u8>) -> Result<Option<usize>, InputError> {
        let unreadable = |error| InputError::new(&self.name, error);
        if std::mem::take(&mut self.is_in_long_line) {
            self.text.skip_until(b'\n').map_err(unreadable)?;
        }
        let start = buffer.len();
        loop {
            let mut bounded = self.text.by_ref().take(MAX_DOCUMENT_BYTES as u64 + 1);
            let length = bounded.read_until(b'\n', buffer).map_err(unreadable)?;
            if length == 0 {
                return Ok(None);
            }
            self.number += 1;
            self.is_in_long_line = length > MAX_DOCUMENT_BYTES && !buffer.ends_with(b"\n");
            if self.is_in_long_line {
                buffer.truncate(start);
                let cause = format!("the line is longer than the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20);
                return Err(InputError::new(&self.name, cause).at_line(self.number));
            }
            if !buffer[start..].trim_ascii().is_empty() {
                return Ok(Some(self.number));
            }
            buffer.truncate(start);
        }
    }
}
