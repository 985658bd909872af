//! The record of each change with its evidence: a line of JSON in the store's folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use crate::advice::Advice;
use crate::situation::Situation;
use crate::watch::PolicyName;

/// Past this size the file takes the place of the older one, so the two never fill a disk.
const LARGEST_FILE: u64 = 32 << 20;

/// One change.
#[derive(Debug, Serialize)]
pub struct Change<'a> {
    pub time: Timestamp,
    pub workload: &'a str,
    pub from: u32,
    pub to: u32,
    /// False if the orchestrator's answer was lost, so that the change may not have been made.
    pub confirmed: bool,
    pub policy: PolicyName,
    pub advisor: &'a str,
    pub situation: &'a Situation,
    pub advice: &'a Advice,
}

#[derive(Debug)]
pub struct Journal {
    pub path: PathBuf,
    /// Lines that the disk has not taken yet.
    unwritten: Vec<u8>,
}

impl Journal {
    /// The journal of the store in `dir`. It fails now, before any change, if it cannot be written.
    pub fn open(dir: &Path) -> io::Result<Self> {
        let journal = Self { path: dir.join("changes.jsonl"), unwritten: Vec::new() };
        journal.file().map(|_| journal)
    }

    fn file(&self) -> io::Result<File> {
        File::options().append(true).create(true).open(&self.path)
    }

    /// Keeps `change` for the next flush.
    pub fn add(&mut self, change: &Change) {
        serde_json::to_writer(&mut self.unwritten, change).expect("situations and advice are always JSON");
        self.unwritten.push(b'\n');
    }

    /// Returns once every change is on the disk. After a failure they are still kept.
    pub fn flush(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        if self.file()?.metadata()?.len() > LARGEST_FILE {
            fs::rename(&self.path, self.path.with_extension("old.jsonl"))?;
        }
        let mut file = self.file()?;
        let whole = file.metadata()?.len();
        // Half a line would spoil the next one too.
        file.write_all(&self.unwritten).and_then(|()| file.sync_data()).inspect_err(|_| drop(file.set_len(whole)))?;
        self.unwritten.clear();
        Ok(())
    }
}
