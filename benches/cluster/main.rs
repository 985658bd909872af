//! The cluster benchmark.

fn main() {}
