//! Cases, demand series and learnt memory on disk.
