//! The retrieval benchmark.

fn main() {}
