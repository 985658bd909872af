//! The advisory loop beside a live cluster.
