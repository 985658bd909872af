//! The store's folder: its format mark, and the lock that makes processes take turns.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::FORMAT;
use super::error::{During, Error, Result};

const FORMAT_PREFIX: &str = "cbr store format ";

/// Where a store is, or will be.
#[derive(Debug, Clone)]
pub struct Folder(PathBuf);

/// The sole right to use a folder. The system takes it back when the process ends, however it ends.
#[derive(Debug)]
pub struct Lock {
    folder: Folder,
    file: File,
}

impl Folder {
    /// The folder at `path`, which need not exist.
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn database(&self) -> PathBuf {
        self.0.join("cbr-sled")
    }

    pub(super) fn index(&self) -> PathBuf {
        self.0.join("cbr-index")
    }

    /// The private folder of the socket on which a running `watch` answers.
    pub fn channel(&self) -> PathBuf {
        self.0.join("cbr-channel")
    }

    fn lock_file(&self) -> PathBuf {
        self.0.join("cbr-lock")
    }

    /// A number that changes with each commit, read without taking the lock. It is 0 without a store.
    pub fn revision(&self) -> u64 {
        File::open(self.lock_file()).map_or(0, |file| Lock { folder: self.clone(), file }.last_commit())
    }

    fn format_file(&self) -> PathBuf {
        self.0.join("cbr-format")
    }

    /// Whether there is a store here. It writes nothing, so a newer store is refused untouched.
    pub fn has_store(&self) -> Result<bool> {
        let mut mark = Vec::new();
        match File::open(self.format_file()).and_then(|file| file.take(64).read_to_end(&mut mark)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(self.database().exists()),
            read => read.during("read the store in", &self.0)?,
        };
        match String::from_utf8_lossy(&mark).trim().strip_prefix(FORMAT_PREFIX).and_then(|number| number.parse().ok()) {
            Some(FORMAT) => Ok(true),
            Some(format) if format > FORMAT => Err(Error::Newer { path: self.0.clone(), format }),
            _ => Err(Error::damaged(format_args!("{} names no format", self.format_file().display()))),
        }
    }

    /// Takes the lock, making the folder if need be, unless another holds it.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        create_private(&self.0)?;
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(self.lock_file());
        let file = opened.during("write to the store in", &self.0)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(Error::io("use the store in", &self.0, error)),
        }
        if !self.format_file().exists() {
            self.mark_format().during("create a store in", &self.0)?;
        }
        Ok(Some(Lock { folder: self.clone(), file }))
    }

    fn mark_format(&self) -> io::Result<()> {
        let draft = self.format_file().with_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(format!("{FORMAT_PREFIX}{FORMAT}\n").as_bytes())?;
        file.sync_all()?;
        fs::rename(draft, self.format_file())?;
        sync(&self.0)?;
        // The parent may be closed to reading, and then whoever made it has synced it.
        sync(&self.0.join("..")).or(Ok(()))
    }

    /// The bytes that the database and the index take on disk.
    pub(super) fn size(&self) -> u64 {
        size_of_tree(&self.database()) + size_of_tree(&self.index())
    }

    /// Refuses a write that would not fit, since sled copes badly with running out of room halfway.
    pub(super) fn reserve(&self, bytes: u64) -> Result<()> {
        let disk = rustix::fs::statvfs(&self.0).map_err(io::Error::from).during("examine", &self.0)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        // Some network file systems report no size at all.
        if disk.f_blocks > 0 && free < bytes {
            let cause = format!("the disk is full ({} KiB needed, {} KiB free)", bytes >> 10, free >> 10);
            return Err(Error::io("write to the store in", &self.0, cause));
        }
        Ok(())
    }
}

impl Lock {
    pub(super) fn folder(&self) -> &Folder {
        &self.folder
    }

    /// The last commit known to be on disk. Sled takes a damaged log for a torn one and silently
    /// goes back in time, so the number is kept outside it, beside its complement as a check.
    pub(super) fn last_commit(&self) -> u64 {
        let mut words = [[0; 8]; 2];
        let read = self.file.read_exact_at(words.as_flattened_mut(), 0);
        let [commit, check] = words.map(u64::from_le_bytes);
        if read.is_ok() && commit == !check { commit } else { 0 }
    }

    /// Records `commit`, once it is on disk. The number may lag, so a failure costs only the check.
    pub(super) fn note_commit(&self, commit: u64) {
        let _ = self.file.write_all_at([commit, !commit].map(u64::to_le_bytes).as_flattened(), 0);
    }
}

/// Makes a folder that only this user can enter.
pub(crate) fn create_private(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).during("create", path)
}

/// Sends a file's content, or a folder's entries, to the disk.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// The entries of a folder; none where it cannot be listed.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) fn size_of_tree(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => entries(path).map(|entry| size_of_tree(&entry)).sum(),
        Ok(metadata) => metadata.blocks() * 512,
        Err(_) => 0,
    }
}
