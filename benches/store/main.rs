//! The store benchmark.

fn main() {}
