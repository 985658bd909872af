//! The error for bad input: which file, where in it, and why.

use std::fmt;

/// Input that cannot be used, with its place and its cause.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputError {
    /// The file, or another name for where the input came from.
    pub file: String,
    /// The line, from 1.
    pub line: Option<usize>,
    /// The column, from 1.
    pub column: Option<usize>,
    /// The field or table column.
    pub field: Option<String>,
    /// What is wrong, and what to do about it.
    pub cause: String,
}

impl InputError {
    /// An error in `file` as a whole.
    pub fn new(file: impl Into<String>, cause: impl fmt::Display) -> Self {
        Self { file: file.into(), line: None, column: None, field: None, cause: cause.to_string() }
    }

    /// Narrows the place to a line.
    pub fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Narrows the place to a field.
    pub fn in_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(column) = self.column {
            write!(f, ", column {column}")?;
        }
        if let Some(field) = &self.field {
            write!(f, ", in {field}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for InputError {}
