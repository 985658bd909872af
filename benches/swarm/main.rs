//! The swarm benchmark.

fn main() {}
