//! Scaling policies side by side, on a modelled service.
//!
//! A [`Scenario`] offers a [`Demand`] to a [`Plant`] in steps of 15 seconds, while a [`Policy`] sets
//! the replica count from late and noisy [`Reading`]s. The [`Score`]s of many runs form a
//! [`Frontier`], on which policies are compared at equal cost or at equal violations.

pub mod agents;
mod comparison;
mod demand;
mod experiment;
mod frontier;
mod model;
mod plant;
mod policy;
mod queue;
mod scenario;
mod score;
mod service;
mod starter;
mod sweep;
mod trace;

pub use agents::ThresholdAgent;
pub use comparison::{Comparison, Contender, Entry};
pub use demand::Demand;
pub use experiment::{Experiment, Means, Series};
pub use frontier::{Frontier, counted_share, geometric_mean, waste};
pub use model::{Dependency, Model, PRESETS, Preset, Release};
pub use plant::{Offered, Plant, Served};
pub use policy::{
    Cbr, Clairvoyant, Fhs, Fixed, Handover, Hpa, HpaSettings, Policy, Proportional, Reading, Stepwise, hpa,
};
pub use scenario::{Monitoring, Run, Scenario};
pub use score::{Score, Step};
pub use service::Service;
pub use starter::starter_cases;
pub use sweep::{HpaSweep, Tuned};

use crate::units::Seconds;

/// How often every policy decides. It is the HPA's period.
pub const STEP: Seconds = Seconds(15.0);

/// The whole number of steps nearest to `duration`.
pub fn steps_in(duration: Seconds) -> usize {
    (duration.0 / STEP.0).round() as usize
}

/// The steps in a day.
pub const DAY: usize = 5760;

/// A generator whose numbers are the same on every platform. Each `stream` of a seed is independent.
fn seeded(seed: u64, stream: &str) -> rand::rngs::Xoshiro256PlusPlus {
    rand::SeedableRng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(stream.as_bytes(), seed))
}

/// Endless log-normal factors with a mean of 1 and a relative spread of about `spread`.
fn noise(spread: f64, seed: u64, stream: &str) -> impl Iterator<Item = f32> + use<> {
    use rand_distr::Distribution;
    let normal = rand_distr::StandardNormal.sample_iter(seeded(seed, stream));
    normal.map(move |deviate: f64| (spread * deviate - spread * spread / 2.0).exp() as f32)
}
