//! Keeps two clusters that nobody has named from sharing one memory.

use std::io;
use std::path::{Path, PathBuf};

/// A store's record of which cluster its workloads without a cluster name belong to.
///
/// Histories and snapshots usually name no cluster, so the first one watched goes without a name
/// too, and finds what was learnt from them. Any other is named by its address.
#[derive(Debug)]
pub struct UnnamedCluster(PathBuf);

impl UnnamedCluster {
    /// The record of the store in `dir`.
    pub fn of_store(dir: &Path) -> Self {
        Self(dir.join("unnamed-cluster"))
    }

    /// The default name of the cluster at `address`.
    pub fn name_for(&self, address: &str) -> io::Result<String> {
        Ok(if self.holder()?.is_none_or(|holder| holder == address) { "" } else { address }.to_owned())
    }

    /// Gives the empty name to the cluster at `address`, unless another has it.
    pub fn claim(&self, address: &str) -> io::Result<()> {
        if self.holder()?.is_some() { Ok(()) } else { std::fs::write(&self.0, address) }
    }

    fn holder(&self) -> io::Result<Option<String>> {
        match std::fs::read_to_string(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => Ok(Some(text?.trim().to_owned()).filter(|address| !address.is_empty())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_cluster_watched_goes_without_a_name() {
        let store = tempfile::tempdir().unwrap();
        let unnamed = UnnamedCluster::of_store(store.path());
        assert_eq!(unnamed.name_for("staging:6443").unwrap(), "");
        unnamed.claim("production:6443").unwrap();
        unnamed.claim("staging:6443").unwrap();
        assert_eq!(unnamed.name_for("production:6443").unwrap(), "");
        assert_eq!(unnamed.name_for("staging:6443").unwrap(), "staging:6443");
    }
}
