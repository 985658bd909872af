//! What can go wrong with a store, in words that say what to do next.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::FORMAT;

/// The result of using a store.
pub type Result<T> = std::result::Result<T, Error>;

/// A store cannot be used. It holds only text, so that a running `watch` can pass it on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The system refused.
    #[error("cannot {action} {}: {cause}", .path.display())]
    Io {
        /// What was tried.
        action: String,
        /// On which file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: String,
    },
    /// A later release wrote it.
    #[error("the store in {} has format {format}, and this cbr reads format {FORMAT}; upgrade cbr", .path.display())]
    Newer {
        /// The store's folder.
        path: PathBuf,
        /// Its format.
        format: u32,
    },
    /// Its bytes are not what was written.
    #[error(
        "the store is damaged: {0}\n\
         `cbr cases export --salvage > cases.jsonl` saves the intact cases, to import into a new --store"
    )]
    Damaged(String),
}

impl Error {
    pub(crate) fn io(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::Io { action: action.to_owned(), path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn damaged(what: impl Display) -> Self {
        Self::Damaged(what.to_string())
    }
}

/// Names the operation that an I/O error belongs to.
pub(crate) trait During<T> {
    fn during(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> During<T> for io::Result<T> {
    fn during(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::io(action, path, error))
    }
}
