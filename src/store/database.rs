//! Sled, made safe to kill, to damage and to run for months.
//!
//! Sled's `flush` is no fsync, a kill while it opens can leave it unopenable, damaged bytes can
//! make it panic, and it gives back little of the space that rewritten values leave.

use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;
use std::{fs, io, thread};

use sled::IVec;

use super::error::{During, Error, Result};
use super::folder::{entries, size_of_tree, sync};
use super::rescue;
use super::segments::segments;

/// Sled keeps a page or more in each of 256 shards whatever this says, which comes to tens of megabytes.
const CACHE_BYTES: u64 = 4 << 20;

/// A shard evicts only at every 64th visit, so a scan of large values would leave some 150 MiB behind
/// unless it visited each a few times more.
const EXTRA_VISITS: usize = 6;
const LARGE_VALUE_BYTES: usize = 4 << 10;

/// One open sled database.
pub struct Database {
    sled: sled::Db,
    path: PathBuf,
    /// The files that sled keeps large pages in and never syncs, as far as we have synced them.
    synced_blobs: HashSet<PathBuf>,
}

impl Database {
    /// Opens the database at `path`, first clearing up after any kill. The caller holds the folder's lock.
    /// Until `check` has passed, nothing that was in the files is given up.
    pub fn open<T>(path: &Path, check: impl FnOnce(&Self) -> Result<T>) -> Result<(Self, T)> {
        let (draft, retired) = (path.with_extension("new"), path.with_extension("old"));
        if !path.exists() && retired.exists() {
            fs::rename(&retired, path).during("restore", path)?;
        }
        remove_tree(&draft)?;
        remove_tree(&retired)?;
        if !path.exists() {
            Self::write_draft(path, |_| Ok(()))?;
            Self::adopt_draft(path)?;
        }
        // On a full disk there is no room for the copy, and the store must still be readable.
        let _ = rescue::copy_recent(path);
        let database = Self::start(path)?;
        let checked = check(&database)?;
        remove_tree(&rescue::folder_of(path))?;
        Ok((database, checked))
    }

    fn start(path: &Path) -> Result<Self> {
        let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let mut patience = 0..5000;
        let sled = loop {
            for unfinished in entries(path).filter(|file| file.extension().is_some_and(|end| end == "generating")) {
                fs::remove_file(&unfinished).during("remove", &unfinished)?;
            }
            match guarded("open", path, || config.open()) {
                // The last owner's background threads may hold sled's own lock a moment longer than ours.
                Err(Error::Io { cause, .. }) if cause.contains("acquire lock") && patience.next().is_some() => {
                    thread::sleep(Duration::from_millis(2));
                }
                opened => break opened?,
            }
        };
        // Sled may have renamed a snapshot into place, and does not sync that.
        sync(path).during("sync", path)?;
        Ok(Self { sled, path: path.to_owned(), synced_blobs: HashSet::new() })
    }

    /// Writes a whole new database beside `path`, for [`Self::adopt_draft`].
    pub fn write_draft(path: &Path, fill: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let draft = path.with_extension("new");
        let written = Self::start(&draft).and_then(|mut database| fill(&database).and_then(|()| database.sync()));
        if written.is_err() {
            remove_tree(&draft)?;
        }
        written?;
        sync(&draft.join("conf")).during("sync", &draft)
    }

    /// Puts the draft in the place of the database, which must be closed.
    pub fn adopt_draft(path: &Path) -> Result<()> {
        let retired = path.with_extension("old");
        let swap = || {
            if path.exists() {
                fs::rename(path, &retired)?;
            }
            fs::rename(path.with_extension("new"), path)?;
            sync(&path.join(".."))
        };
        swap().during("replace", path)?;
        remove_tree(&retired)
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        guarded("read", &self.path, || self.sled.get(key))
    }

    /// The records from `key` on, in order.
    pub fn records_from(&self, key: &[u8]) -> impl Iterator<Item = Result<(IVec, IVec)>> + use<'_> {
        let mut records = self.sled.range(key..);
        let mut next = move || {
            let record = records.next().transpose()?;
            if let Some((key, _)) = record.as_ref().filter(|(_, value)| value.len() >= LARGE_VALUE_BYTES) {
                (0..EXTRA_VISITS).try_for_each(|_| self.sled.contains_key(key).map(drop))?;
            }
            Ok(record)
        };
        std::iter::from_fn(move || guarded("read", &self.path, &mut next).transpose())
    }

    /// Writes one record, which a kill may or may not keep.
    pub fn insert(&self, key: &[u8], value: impl Into<IVec>) -> Result<()> {
        guarded("write to", &self.path, || self.sled.insert(key, value).map(drop))
    }

    /// Makes room for many records by writing small `placeholders` under their keys. Sled rewrites a
    /// page each time that it splits, which with the real values would double the files.
    pub fn lay_out(&self, mut placeholders: impl Iterator<Item = Result<(IVec, IVec)>>) -> Result<()> {
        placeholders.try_for_each(|record| record.and_then(|(key, value)| self.insert(&key, value)))
    }

    /// Writes all of `batch` or none of it.
    pub fn apply(&self, batch: sled::Batch) -> Result<()> {
        guarded("write to", &self.path, || self.sled.apply_batch(batch))
    }

    /// Returns once everything written is on the disk.
    pub fn sync(&mut self) -> Result<()> {
        guarded("write to", &self.path, || self.sled.flush())?;
        let blob_folder = self.path.join("blobs");
        let blobs: HashSet<_> = entries(&blob_folder).collect();
        let mut unsynced: Vec<_> = blobs.difference(&self.synced_blobs).cloned().collect();
        if !unsynced.is_empty() {
            unsynced.push(blob_folder);
        }
        unsynced.push(self.path.join("db"));
        for file in unsynced {
            // Sled removes outdated blobs in the background.
            unless_absent(sync(&file)).during("sync", &file)?;
        }
        self.synced_blobs = blobs;
        Ok(())
    }

    /// Whether the log has many free segments, all of which sled overwrites with zeros each time that it opens.
    pub fn is_slow_to_open(&self) -> bool {
        let Ok(log) = fs::File::open(self.path.join("db")) else { return false };
        let free: Vec<_> = segments(&log).into_iter().flatten().map(|segment| segment.place.is_none()).collect();
        free.iter().filter(|is_free| **is_free).count() > 2 + free.len() / 64
    }

    pub fn size(&self) -> u64 {
        size_of_tree(&self.path)
    }
}

fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn remove_tree(path: &Path) -> Result<()> {
    unless_absent(fs::remove_dir_all(path)).during("remove", path)
}

/// Sled hands on the errors of its threads in their debug form, `Os { code: 28, .., message: "No space .." }`.
fn plain_words(cause: &str) -> &str {
    cause.strip_prefix("Os {").and_then(|fields| fields.split('"').nth(1)).unwrap_or(cause)
}

/// Calls sled, and turns its errors and its panics into ours.
fn guarded<T>(action: &str, path: &Path, call: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|place| place.file().contains("sled-0.")) {
                report(panic);
            }
        }));
    });
    let damaged = |why: &dyn std::fmt::Display| Error::damaged(format_args!("cannot {action} {}{why}", path.display()));
    match panic::catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(error))) => match error.kind() {
            io::ErrorKind::UnexpectedEof | io::ErrorKind::NotFound => Err(damaged(&": a part of it is missing")),
            _ => Err(Error::io(action, path, plain_words(&error.to_string()))),
        },
        Ok(Err(_)) | Err(_) => Err(damaged(&": its bytes are not what was written")),
    }
}
