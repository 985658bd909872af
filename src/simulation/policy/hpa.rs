//! Kubernetes' horizontal pod autoscaler on a CPU target, as its controller computes it.

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Policy, Reading};

/// The controller ignores a ratio of utilization to target within this range.
const TOLERATED: std::ops::RangeInclusive<f64> = 0.9..=1.1;

/// The downscale window of an HPA that does not set one, in seconds.
const DEFAULT_WINDOW: u32 = 300;

/// One pod, as the controller classes it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pod {
    /// It uses this many millicores.
    Ready(f64),
    /// It is pending or unready, or its sample began before it was ready.
    Unready,
    /// It has no sample.
    Missing,
}

/// A workload's pods, which all request the same CPU.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pods {
    /// The pods whose samples count.
    pub ready: u32,
    /// Their use in percent of their requests.
    pub utilization: f64,
    /// See [`Pod::Unready`].
    pub unready: u32,
    /// See [`Pod::Missing`].
    pub missing: u32,
}

impl Pods {
    /// Sums up pods that each request `request` millicores; `None` if no sample counts.
    pub fn of(pods: &[Pod], request: f64) -> Option<Self> {
        let (mut ready, mut usage, mut unready, mut missing) = (0, 0.0, 0, 0);
        for pod in pods {
            match pod {
                Pod::Ready(millicores) => (ready, usage) = (ready + 1, usage + millicores),
                Pod::Unready => unready += 1,
                Pod::Missing => missing += 1,
            }
        }
        (ready > 0).then(|| Self { ready, utilization: 100.0 * usage / (request * f64::from(ready)), unready, missing })
    }
}

/// `ceil` without the library call that it is on x86-64.
#[inline]
fn round_up(count: f64) -> u32 {
    let whole = count as u32;
    whole.saturating_add(u32::from(f64::from(whole) < count))
}

/// The controller's raw proposal, before its window, its rate limit and the bounds.
#[inline]
pub fn propose(current: u32, target: u32, pods: &Pods) -> u32 {
    // The controller truncates utilization to a whole percent.
    let ratio_of = |utilization: f64| f64::from(utilization as u32) / f64::from(target);
    let ratio = ratio_of(pods.utilization);
    let growing = ratio > 1.0;
    let assumed = pods.missing + if growing { pods.unready } else { 0 };
    if assumed == 0 {
        return if TOLERATED.contains(&ratio) { current } else { round_up(ratio * f64::from(pods.ready)) };
    }
    // Pods without a usable sample are assumed to argue against the move.
    let assumed_use = if growing { 0.0 } else { f64::from(target.max(100)) };
    let counted = f64::from(pods.ready + assumed);
    let damped = ratio_of((pods.utilization * f64::from(pods.ready) + assumed_use * f64::from(assumed)) / counted);
    if TOLERATED.contains(&damped) || (damped > 1.0) != growing {
        return current;
    }
    let proposal = round_up(damped * counted);
    if growing { proposal.max(current) } else { proposal.min(current) }
}

/// The fields of an HPA that a team would tune.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HpaSettings {
    /// The CPU target in percent of the request.
    pub target: u32,
    /// The downscale window in seconds. Without one the HPA has no `behavior`, which also changes its rate limit.
    pub window: Option<u32>,
    /// `minReplicas`, where it is above the workload's own lower bound.
    pub min: u32,
}

impl HpaSettings {
    /// An HPA with only its target set.
    pub fn stock(target: u32) -> Self {
        Self { target, window: None, min: 1 }
    }
}

impl fmt::Display for HpaSettings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}%", self.target)?;
        if let Some(window) = self.window {
            write!(f, ", window {}", crate::units::Seconds(f64::from(window)))?;
        }
        if self.min > 1 {
            write!(f, ", min {}", self.min)?;
        }
        Ok(())
    }
}

/// The controller's state for one HPA. It expects a reading every 15 seconds.
#[derive(Debug, Clone)]
pub struct Hpa {
    /// They may be edited between readings.
    pub settings: HpaSettings,
    /// The proposals that may yet be the highest of the window, with their times: oldest and highest first.
    proposals: VecDeque<(f64, u32)>,
}

impl Hpa {
    /// An HPA that has just been created.
    pub fn new(settings: HpaSettings) -> Self {
        Self { settings, proposals: VecDeque::new() }
    }

    /// Records `proposal` and returns the highest within the window.
    #[inline]
    fn highest_with(&mut self, now: f64, proposal: u32) -> u32 {
        let window = f64::from(self.settings.window.unwrap_or(DEFAULT_WINDOW));
        while self.proposals.pop_front_if(|(time, _)| now - *time >= window).is_some() {}
        while self.proposals.pop_back_if(|(_, earlier)| *earlier <= proposal).is_some() {}
        self.proposals.push_back((now, proposal));
        self.proposals[0].1
    }
}

impl Policy for Hpa {
    #[inline]
    fn decide(&mut self, reading: &Reading) -> u32 {
        let current = reading.current;
        if self.proposals.is_empty() {
            self.proposals.push_back((reading.seconds, current));
        }
        let min = self.settings.min;
        let bounded = |count: u32| reading.bounded(count.max(min));
        let Some(pods) = reading.pods.filter(|_| bounded(current) == current) else { return bounded(current) };
        let proposal = propose(current, self.settings.target, &pods);
        let highest = self.highest_with(reading.seconds, proposal);
        bounded(match self.settings.window {
            None => highest.min((2 * current).max(4)),
            Some(_) => current.clamp(proposal, highest).min((2 * current).max(current + 4)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Pod::{Missing as M, Ready as R, Unready as W};
    use super::*;
    use crate::simulation::policy::counts;

    #[test]
    fn proposals_match_those_in_the_controllers_own_tests() {
        let table: [(u32, &[Pod], u32); 9] = [
            (30, &[R(300.0), R(500.0), R(700.0)], 5),
            (30, &[W, R(500.0), R(700.0)], 4),
            (30, &[R(400.0), W, W], 3),
            (50, &[R(100.0), R(300.0), R(500.0), R(250.0), R(250.0)], 3),
            (50, &[R(100.0), R(300.0), R(500.0), W, W], 2),
            (100, &[R(400.0), R(95.0), M, M], 3),
            (100, &[R(1900.0), M], 2),
            (50, &[W, R(2000.0), M], 4),
            (50, &[W, R(100.0), R(100.0), M], 3),
        ];
        for (target, pods, proposal) in table {
            assert_eq!(propose(pods.len() as u32, target, &Pods::of(pods, 1000.0).unwrap()), proposal, "{pods:?}");
        }
    }

    #[test]
    fn the_rate_limit_depends_on_whether_behavior_is_set() {
        let stock = HpaSettings::stock(10);
        assert_eq!(counts(Hpa::new(stock), 1, &[900.0; 4]), [4, 8, 16, 20]);
        assert_eq!(counts(Hpa::new(HpaSettings { window: Some(300), ..stock }), 1, &[900.0; 3]), [5, 10, 20]);
    }

    #[test]
    fn it_shrinks_only_once_the_window_has_passed_and_never_below_its_minimum() {
        let stock = counts(Hpa::new(HpaSettings::stock(50)), 10, &[10.0; 21]);
        assert_eq!(stock[19..], [10, 2]);
        let tuned = HpaSettings { target: 50, window: Some(60), min: 4 };
        assert_eq!(counts(Hpa::new(tuned), 10, &[10.0; 5]), [10, 10, 10, 10, 4]);
    }

    #[test]
    fn it_holds_within_its_tolerance_and_without_metrics() {
        assert_eq!(counts(Hpa::new(HpaSettings::stock(50)), 10, &[55.9, f64::NAN, 56.0]), [10, 10, 12]);
    }
}
