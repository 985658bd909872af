//! The advice benchmark.

fn main() {}
