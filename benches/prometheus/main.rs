//! The prometheus benchmark.

fn main() {}
