//! Reading what users write: text files, and the documents or tables in them.

mod document;
mod error;
pub mod field;
mod lines;
mod table;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

pub use document::{Invalid, Validate, parse_document, parse_json_line};
pub use error::InputError;
pub use lines::Lines;
use serde::de::DeserializeOwned;
pub use table::{DateOrder, Row, Rows, Table, header_key, parse_time};

/// The size limit of one document, or of one line of JSON Lines.
pub const MAX_DOCUMENT_BYTES: usize = 4 << 20;

const NOT_UTF8: &str = "not UTF-8 text; save the file as UTF-8";

/// How messages name `path`, where `-` is standard input.
pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

/// Opens `path` (`-` for standard input) as UTF-8 text. A byte order mark selects UTF-16.
pub fn open_text(path: &Path) -> Result<impl BufRead + Send + use<>, InputError> {
    let bytes: Box<dyn Read + Send> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(|error| InputError::new(name_of(path), error))?)
    };
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(1 << 16, text))
}

/// Reads all of `path` as text, refusing more than `limit` bytes.
pub fn read_text(path: &Path, limit: usize) -> Result<String, InputError> {
    let failed = |cause: String| InputError::new(name_of(path), cause);
    let mut bytes = Vec::new();
    open_text(path)?.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| failed(error.to_string()))?;
    if bytes.len() > limit {
        return Err(failed(format!("larger than the limit of {} MiB", limit >> 20)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        failed(NOT_UTF8.to_owned()).at_line(valid.split(|b| *b == b'\n').count())
    })
}

/// Reads and validates the JSON or YAML document at `path`.
pub fn read_document<T: DeserializeOwned + Validate>(path: &Path) -> Result<T, InputError> {
    parse_document(&name_of(path), &read_text(path, MAX_DOCUMENT_BYTES)?)
}
