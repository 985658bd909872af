//! Compressed and checksummed records on disk, changed by atomic and durable commits.

use std::collections::BTreeMap;

use rayon::prelude::*;
use sled::IVec;

use super::codec::{decode, encode, record};
use super::database::Database;
use super::error::{Error, Result};
use super::folder::{Folder, Lock};
use super::frame::{Frame, unwrap, wrap};
use super::key::Kind;

/// The database is written afresh once it is this many times the size of its content, plus the slack.
const MAX_BLOAT: u64 = 2;
const SLACK_BYTES: u64 = 16 << 20;

/// What sled needs beside the records: the rest of one segment and the next.
const HEADROOM_BYTES: u64 = 2 << 20;

/// The record that every commit rewrites.
#[derive(Debug, Clone, Copy, Default)]
struct Head {
    commit: u64,
    /// The size of all current frames.
    content_bytes: u64,
}

record!(Head { commit, content_bytes });

/// The records of a locked folder.
pub struct Disk {
    /// Absent only when it could not be opened again.
    database: Option<Database>,
    head: Head,
    /// There were commits since the database was last opened.
    has_written: bool,
    // Declared last, so that it is let go only after the database has closed.
    lock: Lock,
}

impl Disk {
    pub fn open(lock: Lock) -> Result<Self> {
        let (database, head) = open_whole(lock.folder(), lock.last_commit())?;
        Ok(Self { database: Some(database), head, has_written: false, lock })
    }

    pub fn folder(&self) -> &Folder {
        self.lock.folder()
    }

    fn database(&self) -> Result<&Database> {
        self.database.as_ref().ok_or_else(|| Error::io("use", self.folder().path(), "an earlier write failed"))
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let value = self.database()?.get(key)?.map(|framed| unwrap(key, &framed)).transpose()?;
        Ok(value.filter(|value| !value.is_empty()))
    }

    /// The first record from `key` on that starts with `prefix`. A deleted one has an empty value.
    pub fn first_from(&self, key: &[u8], prefix: &[u8]) -> Result<Option<(IVec, Vec<u8>)>> {
        let record = self.database()?.records_from(key).next().transpose()?.filter(|(key, _)| key.starts_with(prefix));
        record.map(|(key, framed)| unwrap(&key, &framed).map(|value| (key, value))).transpose()
    }

    /// Makes all of `changes` durable, or none. Records that are `unreachable` until the others are
    /// written go ahead one by one, since a huge sled batch takes several times its size on disk.
    pub fn commit(&mut self, changes: &BTreeMap<IVec, Vec<u8>>, unreachable: impl Fn(&[u8]) -> bool) -> Result<()> {
        let commit = self.head.commit + 1;
        let frames: Vec<_> = changes.par_iter().map(|(key, value)| (key.clone(), wrap(commit, key, value))).collect();
        let written: u64 = frames.iter().map(|(_, framed)| content_size(framed)).sum();
        self.folder().reserve(3 * written + HEADROOM_BYTES)?;
        self.has_written = true;

        let database = self.database()?;
        let (ahead, atomic): (Vec<_>, Vec<_>) = frames.into_iter().partition(|(key, _)| unreachable(key));
        database.lay_out(ahead.iter().map(|(key, _)| Ok((key.clone(), wrap(0, key, &[])))))?;
        ahead.into_iter().try_for_each(|(key, framed)| database.insert(&key, framed))?;
        let (mut batch, mut content_bytes) = (sled::Batch::default(), self.head.content_bytes + written);
        for (key, framed) in atomic {
            // Damage to the old value must not keep it from being replaced.
            let replaced = database.get(&key).ok().flatten().map_or(0, |old| content_size(&old));
            content_bytes = content_bytes.saturating_sub(replaced);
            batch.insert(key, framed);
        }
        let (key, head) = (Kind::Head.alone(), Head { commit, content_bytes });
        batch.insert(&key, wrap(commit, &key, &encode(&head)));
        database.apply(batch)?;
        self.database.as_mut().map_or(Ok(()), Database::sync)?;
        self.head = head;
        self.lock.note_commit(commit);
        Ok(())
    }

    /// Whether commits have left so much behind that [`Self::compact`] is due.
    pub fn is_bloated(&self) -> bool {
        let limit = MAX_BLOAT * self.head.content_bytes + SLACK_BYTES;
        self.has_written && self.database().is_ok_and(|database| database.size() > limit)
    }

    /// Copies the current records into a new database, leaving behind all that was replaced or
    /// deleted, and the `unreachable` ones of a commit that was interrupted.
    pub fn compact(&mut self, unreachable: impl Fn(&[u8]) -> bool) -> Result<()> {
        // Room for the new database, and for the rescue copy as it is first opened.
        self.folder().reserve(2 * self.head.content_bytes + HEADROOM_BYTES)?;
        let (path, old) = (self.folder().database(), self.database()?);
        let is_dead = |(key, framed): &(IVec, IVec)| unreachable(key) || content_size(framed) == 0;
        let records = || old.records_from(&[]).filter(|record| !record.as_ref().is_ok_and(is_dead));
        Database::write_draft(&path, |new| {
            new.lay_out(records().map(|record| Ok((record?.0, IVec::default()))))?;
            records().try_for_each(|record| record.and_then(|(key, framed)| new.insert(&key, framed)))
        })?;
        self.database = None;
        let adopted = Database::adopt_draft(&path);
        self.reopen().and(adopted)
    }

    /// Leaves the files so that the next command opens them quickly. See [`Self::compact`] for `unreachable`.
    pub fn settle(&mut self, unreachable: impl Fn(&[u8]) -> bool) -> Result<()> {
        // Sled replays its log only as it opens.
        if self.has_written {
            self.reopen()?;
        }
        if self.database()?.is_slow_to_open() { self.compact(unreachable) } else { Ok(()) }
    }

    fn reopen(&mut self) -> Result<()> {
        (self.database, self.has_written) = (None, false);
        self.database = Some(open_whole(self.folder(), self.head.commit)?.0);
        Ok(())
    }
}

/// The size of a frame; nothing for a deletion.
fn content_size(framed: &[u8]) -> u64 {
    if Frame::parse(framed).is_some_and(Frame::is_deletion) { 0 } else { framed.len() as u64 }
}

/// Opens the database, which must have at least the `expected` commits.
fn open_whole(folder: &Folder, expected: u64) -> Result<(Database, Head)> {
    Database::open(&folder.database(), |database| {
        let key = Kind::Head.alone();
        let head = database.get(&key)?.map_or(Ok(Head::default()), |framed| decode(&unwrap(&key, &framed)?))?;
        if head.commit < expected {
            return Err(Error::damaged(format_args!("only {} of its {expected} commits can be read", head.commit)));
        }
        Ok(head)
    })
}
