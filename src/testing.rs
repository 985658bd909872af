//! Support for the unit tests.

use proptest::test_runner::{Config, RngSeed};

/// Runs a property on `cases` inputs, the same ones every time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0x00c0_ffee), failure_persistence: None, ..Config::default() }
}
