//! Ways to choose a replica count, and what they may know when they do.

mod advised;
mod clairvoyant;
mod fhs;
pub mod hpa;
mod swarm;

use jiff::Timestamp;

pub use self::advised::Cbr;
pub use self::clairvoyant::Clairvoyant;
pub use self::fhs::Fhs;
pub use self::hpa::{Hpa, HpaSettings};
pub use self::swarm::{Proportional, Stepwise};
use crate::situation::Situation;

/// Chooses the replica count of one workload, again and again.
pub trait Policy {
    /// The count to run from now on.
    fn decide(&mut self, reading: &Reading) -> u32;
}

impl<F: FnMut(&Reading) -> u32> Policy for F {
    fn decide(&mut self, reading: &Reading) -> u32 {
        self(reading)
    }
}

/// Builds the whole situation, which costs too much to do for policies that only read CPU.
pub(super) trait Describe {
    fn situation(&self) -> Situation;
}

impl Describe for Situation {
    fn situation(&self) -> Situation {
        self.clone()
    }
}

/// What monitoring shows at one moment, simulated or live.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// The Unix time.
    pub seconds: f64,
    /// The desired count.
    pub current: u32,
    /// The lower bound.
    pub min: u32,
    /// The upper bound.
    pub max: u32,
    /// The replicas and their CPU, if that is known.
    pub pods: Option<hpa::Pods>,
    /// The packets that each replica receives in a minute. A simulated request is one packet.
    pub packets_per_replica: Option<f64>,
    pub(super) source: &'a dyn Describe,
}

impl<'a> Reading<'a> {
    /// A live situation, as a policy reads it.
    pub fn of(situation: &'a Situation) -> Self {
        let replicas = &situation.replicas;
        let ready = replicas.serving();
        let unready = replicas.current.saturating_sub(ready);
        let cpu = situation.container.cpu_percent().filter(|_| ready > 0);
        Self {
            seconds: situation.time.map_or(0.0, |time| time.as_duration().as_secs_f64()),
            current: replicas.current,
            min: replicas.lower_bound(),
            max: replicas.upper_bound(),
            pods: cpu.map(|cpu| hpa::Pods { ready, utilization: cpu.0, unready, missing: 0 }),
            packets_per_replica: situation.load.packets_per_minute.map(|total| total.0 / f64::from(ready.max(1))),
            source: situation,
        }
    }

    /// The mean CPU of the ready replicas, in percent of their request.
    pub fn cpu(&self) -> Option<f64> {
        self.pods.map(|pods| pods.utilization)
    }

    /// Everything that monitoring shows.
    pub fn situation(&self) -> Situation {
        self.source.situation()
    }

    /// `count` within the bounds.
    fn bounded(&self, count: u32) -> u32 {
        count.max(self.min).min(self.max)
    }
}

/// Always this many replicas.
#[derive(Debug, Clone, Copy)]
pub struct Fixed(pub u32);

impl Policy for Fixed {
    fn decide(&mut self, _: &Reading) -> u32 {
        self.0
    }
}

/// One policy controls the count while a second looks on, and then the second takes over.
#[derive(Debug)]
pub struct Handover<A, B> {
    first: A,
    then: B,
    seconds: f64,
}

impl<A, B> Handover<A, B> {
    /// `then` sees every reading, and is obeyed from `at` on.
    pub fn new(first: A, then: B, at: Timestamp) -> Self {
        Self { first, then, seconds: at.as_duration().as_secs_f64() }
    }
}

impl<A: Policy, B: Policy> Policy for Handover<A, B> {
    fn decide(&mut self, reading: &Reading) -> u32 {
        let advised = self.then.decide(reading);
        if reading.seconds < self.seconds { self.first.decide(reading) } else { advised }
    }
}

/// What `policy` does from `current` replicas at each of these CPU readings, 15 s apart, if new ones are ready at once.
#[cfg(test)]
fn counts(mut policy: impl Policy, mut current: u32, cpus: &[f64]) -> Vec<u32> {
    let decide = |(step, cpu): (usize, &f64)| {
        let mut situation = Situation { time: Timestamp::from_second(step as i64 * 15).ok(), ..Situation::default() };
        (situation.replicas.current, situation.replicas.min, situation.replicas.max) = (current, Some(1), Some(20));
        situation.container.utilization.cpu = (!cpu.is_nan()).then_some(crate::units::Percent(*cpu));
        current = policy.decide(&Reading::of(&situation));
        current
    };
    cpus.iter().enumerate().map(decide).collect()
}
