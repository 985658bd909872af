//! Checksummed records on disk, changed by atomic and durable commits.

use std::collections::BTreeMap;

use sled::IVec;

use super::codec::{decode, encode, record};
use super::database::Database;
use super::error::{Error, Result};
use super::folder::{Folder, Lock};
use super::frame::Frame;
use super::key::Kind;

/// The database is written afresh once it is this many times the size of its content, plus the slack.
const MAX_BLOAT: u64 = 3;
const SLACK_BYTES: u64 = 24 << 20;

/// The record that every commit rewrites.
#[derive(Debug, Clone, Copy, Default)]
struct Head {
    commit: u64,
    /// The size of all current keys and values.
    content_bytes: u64,
}

record!(Head { commit, content_bytes });

/// The records of a locked folder.
pub struct Disk {
    /// Absent only when it could not be opened again after a compaction.
    database: Option<Database>,
    head: Head,
    has_written: bool,
    // Declared last, so that it is let go only after the database has closed.
    lock: Lock,
}

impl Disk {
    pub fn open(lock: Lock) -> Result<Self> {
        let database = Some(Database::open(&lock.folder().database())?);
        let mut disk = Self { database, head: Head::default(), has_written: false, lock };
        disk.head = disk.get(&Kind::Head.alone())?.map_or(Ok(Head::default()), |bytes| decode(&bytes))?;
        let (found, expected) = (disk.head.commit, disk.lock.last_commit());
        if found < expected {
            return Err(Error::damaged(format_args!("only {found} of its {expected} commits can be read")));
        }
        Ok(disk)
    }

    pub fn folder(&self) -> &Folder {
        self.lock.folder()
    }

    fn database(&self) -> Result<&Database> {
        self.database.as_ref().ok_or_else(|| Error::io("use", self.folder().path(), "an earlier write failed"))
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        let value = self.database()?.get(key)?.map(|framed| unwrap_frame(key, &framed)).transpose()?;
        Ok(value.filter(|value| !value.is_empty()))
    }

    /// The first record from `key` on that starts with `prefix`. A deleted one has an empty value.
    pub fn first_from(&self, key: &[u8], prefix: &[u8]) -> Result<Option<(IVec, IVec)>> {
        let record = self.database()?.records_from(key).next().transpose()?.filter(|(key, _)| key.starts_with(prefix));
        record.map(|(key, framed)| unwrap_frame(&key, &framed).map(|value| (key, value))).transpose()
    }

    /// Makes all of `changes` durable, or none. Records that are `unreachable` until the others are
    /// written go ahead one by one, since a huge sled batch takes several times its size on disk.
    pub fn commit(&mut self, changes: &BTreeMap<IVec, IVec>, unreachable: impl Fn(&[u8]) -> bool) -> Result<()> {
        let size = |key: &[u8], value: &[u8]| if value.is_empty() { 0 } else { (key.len() + value.len()) as u64 };
        let written: u64 = changes.iter().map(|(key, value)| size(key, value)).sum();
        self.folder().reserve(3 * written + (2 << 20))?;
        self.has_written = true;

        let commit = self.head.commit + 1;
        let mut content_bytes = self.head.content_bytes + written;
        let mut batch = sled::Batch::default();
        for (key, value) in changes {
            let framed = Frame { commit, key, value }.to_bytes();
            if unreachable(key) {
                self.database()?.insert(key, framed)?;
            } else {
                // Damage to the old value must not keep it from being replaced.
                let replaced = self.get(key).ok().flatten().map_or(0, |old| size(key, &old));
                content_bytes = content_bytes.saturating_sub(replaced);
                batch.insert(key, framed);
            }
        }
        let (key, head) = (Kind::Head.alone(), Head { commit, content_bytes });
        batch.insert(&key, Frame { commit, key: &key, value: &encode(&head) }.to_bytes());
        self.database()?.apply(batch)?;
        self.database.as_mut().map_or(Ok(()), Database::sync)?;
        self.head = head;
        self.lock.note_commit(commit);

        if self.database()?.size() > MAX_BLOAT * content_bytes + SLACK_BYTES {
            // The commit stands whatever happens here, and the next one tries again.
            let _ = self.compact();
        }
        Ok(())
    }

    /// Copies the current records into a new database, leaving behind all that was replaced or deleted.
    pub fn compact(&mut self) -> Result<()> {
        self.folder().reserve(2 * self.head.content_bytes + SLACK_BYTES)?;
        let path = self.folder().database();
        let is_deletion = |framed: &IVec| Frame::parse(framed).is_some_and(|frame| frame.value.is_empty());
        let records = self.database()?.records_from(&[]);
        Database::write_draft(&path, records.filter(|record| !record.as_ref().is_ok_and(|(_, v)| is_deletion(v))))?;
        self.database = None;
        let adopted = Database::adopt_draft(&path);
        self.database = Some(Database::open(&path)?);
        adopted
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Sled replays its log only as it opens. Doing so now spares the next command the wait,
        // and keeps sled from later mistaking damage in that log for a torn write.
        if self.database.take().is_some() && self.has_written {
            let _ = Database::open(&self.folder().database());
        }
    }
}

fn unwrap_frame(key: &[u8], framed: &IVec) -> Result<IVec> {
    let frame = Frame::parse(framed).filter(|frame| frame.key == key);
    let frame = frame.ok_or_else(|| Error::damaged("a record fails its checksum"))?;
    Ok(framed.subslice(frame.value_offset(), frame.value.len()))
}
