//! Ordered records: uncommitted changes over a disk, or over nothing for a store in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound;

use sled::IVec;

use super::codec::{Field, decode, encode};
use super::disk::Disk;
use super::error::Result;

/// A value, which is borrowed while it is a change.
pub type Value<'a> = Cow<'a, [u8]>;

/// Reads see the changes at once; the disk gets them at the next commit.
#[derive(Default)]
pub struct Table {
    /// An empty value is a deletion.
    changes: BTreeMap<IVec, Vec<u8>>,
    /// The size of all values in `changes`.
    pub changed_bytes: usize,
    pub disk: Option<Disk>,
}

impl Table {
    pub fn on(disk: Disk) -> Self {
        Self { disk: Some(disk), ..Self::default() }
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Value<'_>>> {
        match (self.changes.get(key), &self.disk) {
            (None, Some(disk)) => Ok(disk.get(key)?.map(Cow::Owned)),
            (changed, _) => Ok(changed.filter(|value| !value.is_empty()).map(Cow::from)),
        }
    }

    /// The decoded record, or the default where there is none.
    pub fn read<T: Field + Default>(&self, key: &[u8]) -> Result<T> {
        self.get(key)?.map_or_else(|| Ok(T::default()), |bytes| decode(&bytes))
    }

    /// Sets a record; an empty value deletes it.
    pub fn put(&mut self, key: &[u8], mut value: Vec<u8>) {
        value.shrink_to_fit();
        self.changed_bytes += value.len();
        let replaced = if value.is_empty() && self.disk.is_none() {
            self.changes.remove(key)
        } else {
            self.changes.insert(key.into(), value)
        };
        self.changed_bytes -= replaced.map_or(0, |old| old.len());
    }

    pub fn write(&mut self, key: &[u8], value: &impl Field) {
        self.put(key, encode(value));
    }

    /// The records that start with `prefix`, in order from `start` on. An error is the last item.
    pub fn scan_from(&self, prefix: &[u8], start: &[u8]) -> impl Iterator<Item = Result<(IVec, Value<'_>)>> + use<'_> {
        let (prefix, mut cursor) = (prefix.to_vec(), Some(start.to_vec()));
        std::iter::from_fn(move || {
            let record = self.first_from(&cursor.take()?, &prefix).transpose()?;
            cursor = record.as_ref().ok().map(|(key, _)| [key.as_ref(), &[0]].concat());
            Some(record)
        })
        .filter(|record| !record.as_ref().is_ok_and(|(_, value)| value.is_empty()))
    }

    pub fn scan(&self, prefix: &[u8]) -> impl Iterator<Item = Result<(IVec, Value<'_>)>> + use<'_> {
        self.scan_from(prefix, prefix)
    }

    fn first_from(&self, key: &[u8], prefix: &[u8]) -> Result<Option<(IVec, Value<'_>)>> {
        let changed = self.changes.range::<[u8], _>((Bound::Included(key), Bound::Unbounded)).next();
        let changed = changed.filter(|(key, _)| key.starts_with(prefix)).map(|(key, v)| (key.clone(), v.into()));
        let stored = self.disk.as_ref().map_or(Ok(None), |disk| disk.first_from(key, prefix))?;
        let stored = stored.map(|(key, value)| (key, Cow::Owned(value)));
        // Among equal keys the first wins, which is the change.
        Ok(changed.into_iter().chain(stored).min_by(|a, b| a.0.cmp(&b.0)))
    }

    /// See [`Disk::commit`].
    pub fn commit(&mut self, unreachable: impl Fn(&[u8]) -> bool) -> Result<()> {
        if let Some(disk) = self.disk.as_mut().filter(|_| !self.changes.is_empty()) {
            disk.commit(&self.changes, unreachable)?;
            (self.changes, self.changed_bytes) = (BTreeMap::new(), 0);
        }
        Ok(())
    }

    /// Drops the changes that a disk has not got.
    pub fn roll_back(&mut self) {
        if self.disk.is_some() {
            (self.changes, self.changed_bytes) = (BTreeMap::new(), 0);
        }
    }
}
