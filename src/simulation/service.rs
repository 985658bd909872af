//! The queueing model of a service: a steady state below capacity, and a backlog above it.

use super::queue::{Queue, bisect};
use super::{Demand, Dependency, Model, Offered, Plant, STEP, Served, steps_in};
use crate::units::Seconds;

/// Pooling more replicas than this hardly shortens the wait any further.
const LARGEST_POOL: u32 = 16;

/// A [`Model`] prepared for running.
#[derive(Debug, Clone)]
pub struct Service {
    /// The queue of 1, 2, ... pooled replicas. Without pooling, each replica has the first to itself.
    queues: Vec<Queue>,
    workers: f64,
    /// Requests per second of one busy worker, before the release and from it.
    speeds: [f64; 2],
    release_step: usize,
    limit: f64,
    allowance: f64,
    timeout: f64,
    idle_cpu: f64,
    busy_cpu: f64,
    dependency_latency: f64,
    dependency_capacity: f64,
}

/// The state of the queues during one step.
struct Flow<'a> {
    offered: &'a Offered,
    queue: &'a Queue,
    speed: f64,
    /// Requests per second that the replicas could finish.
    own_capacity: f64,
    /// Requests per second that can be finished, given the dependency.
    capacity: f64,
    /// What the dependency adds to each request.
    delay: f64,
}

impl Flow<'_> {
    /// The share of this step's requests that take longer than `seconds`.
    #[inline]
    fn slower_than(&self, seconds: f64) -> f64 {
        let Offered { rate, backlog, .. } = *self.offered;
        let budget = seconds - self.delay;
        let steady = self.queue.slower_than(budget * self.speed, rate / self.own_capacity);
        // While an old backlog drains, whoever joins it waits for all of it.
        let excess = backlog - budget * self.capacity;
        if excess <= 0.0 {
            return steady;
        }
        let drained = (self.capacity - rate) * STEP.0;
        let behind_backlog = if drained > excess { excess / drained } else { 1.0 };
        behind_backlog + (1.0 - behind_backlog) * steady
    }
}

impl Service {
    /// The model's replicas, without its dependency.
    pub(super) fn new(model: &Model) -> Self {
        let largest_pool = if model.pooled { LARGEST_POOL } else { 1 };
        let speed = 1.0 / model.service_time.0;
        Self {
            queues: (1..=largest_pool).map(|replicas| Queue::new(replicas * model.workers)).collect(),
            workers: f64::from(model.workers),
            speeds: [speed, speed * model.release.map_or(1.0, |release| release.capacity.0)],
            release_step: model.release.map_or(usize::MAX, |release| steps_in(release.after)),
            limit: model.limit().0,
            allowance: model.sla.allowance().0,
            timeout: model.timeout.0,
            idle_cpu: model.idle_cpu.0,
            busy_cpu: model.saturated_cpu.0 - model.idle_cpu.0,
            dependency_latency: 0.0,
            dependency_capacity: f64::INFINITY,
        }
    }

    /// Adds a dependency that is sized for `demand`.
    pub(super) fn depending_on(self, dependency: Option<Dependency>, demand: &Demand) -> Self {
        let Some(Dependency { latency, overloaded }) = dependency else { return self };
        let dependency_capacity = demand.rate_exceeded_by(overloaded).max(f64::MIN_POSITIVE);
        Self { dependency_latency: latency.0, dependency_capacity, ..self }
    }

    /// The requests per second that each of `replicas` carries within the SLA, before any release.
    pub fn capacity(&self, replicas: u32) -> f64 {
        let breaks = |busy| self.queue(replicas).slower_than(self.limit * self.speeds[0], busy) > self.allowance;
        bisect(0.0..1.0, breaks) * self.workers * self.speeds[0]
    }

    #[inline]
    fn queue(&self, ready: u32) -> &Queue {
        &self.queues[(ready as usize).clamp(1, self.queues.len()) - 1]
    }

    #[inline]
    fn flow<'a>(&'a self, offered: &'a Offered) -> Flow<'a> {
        let speed = self.speeds[usize::from(offered.step >= self.release_step)];
        let own_capacity = f64::from(offered.ready) * self.workers * speed;
        let spare = 1.0 - offered.rate / self.dependency_capacity;
        Flow {
            offered,
            queue: self.queue(offered.ready),
            speed,
            own_capacity,
            capacity: own_capacity.min(self.dependency_capacity),
            delay: if spare > 0.0 { self.dependency_latency / spare } else { self.timeout },
        }
    }
}

impl Plant for Service {
    #[inline]
    fn serve(&self, offered: &Offered) -> Served {
        let flow = self.flow(offered);
        let arrived = offered.rate * STEP.0;
        let finished = (offered.backlog + arrived).min(flow.capacity * STEP.0);
        let waiting = offered.backlog + arrived - finished;
        let backlog = waiting.min(flow.capacity * self.timeout);
        Served {
            violation_rate: flow.slower_than(self.limit),
            error_rate: if waiting > backlog { ((waiting - backlog) / arrived).min(1.0) } else { 0.0 },
            cpu: self.idle_cpu + self.busy_cpu * finished / (flow.own_capacity * STEP.0),
            backlog,
        }
    }

    fn latency(&self, window: &[Offered]) -> Option<Seconds> {
        let allowed = self.allowance * window.iter().map(|offered| offered.rate).sum::<f64>();
        let slower =
            |seconds| window.iter().map(|offered| offered.rate * self.flow(offered).slower_than(seconds)).sum::<f64>();
        (allowed > 0.0).then(|| Seconds(bisect(0.0..self.timeout, |seconds| slower(seconds) <= allowed)))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::Exp1;

    use super::*;
    use crate::simulation::{Release, seeded};
    use crate::situation::Sla;
    use crate::units::{Amount, Share};

    /// Each request's response time, from one replica simulated request by request. A timeout is infinite.
    fn request_by_request(model: &Model, rates: &[f64]) -> Vec<f64> {
        let mut random = seeded(7, "events");
        let mut free_at = vec![0.0_f64; model.workers as usize];
        let (mut now, mut times) = (0.0, Vec::new());
        while let Some(rate) = rates.get((now / STEP.0) as usize) {
            let worker = free_at.iter_mut().min_by(|a, b| a.total_cmp(b)).unwrap();
            if *worker - now > model.timeout.0 {
                times.push(f64::INFINITY);
            } else {
                *worker = worker.max(now) + random.sample::<f64, _>(Exp1) * model.service_time.0;
                times.push(*worker - now);
            }
            now += random.sample::<f64, _>(Exp1) / rate;
        }
        times
    }

    fn share_over(times: &[f64], limit: f64) -> f64 {
        times.iter().filter(|time| **time > limit).count() as f64 / times.len() as f64
    }

    fn offered(rate: f64, ready: u32) -> Offered {
        Offered { step: 0, rate, ready, backlog: 0.0 }
    }

    #[test]
    fn steady_latency_matches_a_simulation_of_each_request() {
        for (workers, busy) in [(1, 0.6), (2, 0.5), (4, 0.8), (8, 0.85)] {
            let model = Model { workers, sla: Sla::latency(95.0, Seconds(0.05)), ..Model::default() };
            let load = offered(busy * f64::from(workers) * 100.0, 1);
            let mut times = request_by_request(&model, &vec![load.rate; (20_000.0 / load.rate) as usize]);
            times.sort_by(f64::total_cmp);
            let service = Service::new(&model);
            let share = service.serve(&load).violation_rate / share_over(&times, 0.05);
            let latency = service.latency(&[load]).unwrap().0 / times[times.len() * 95 / 100];
            assert!((share - 1.0).abs() < 0.15 && (latency - 1.0).abs() < 0.05, "{workers}: {share} {latency}");
        }
    }

    #[test]
    fn an_overload_and_its_aftermath_match_a_simulation_of_each_request() {
        let model = Model { timeout: Seconds(10.0), ..Model::default() };
        let rates = [[60.0; 4], [160.0; 4], [70.0; 4], [70.0; 4]].concat().repeat(5);
        let times = request_by_request(&model, &rates);
        let (service, total) = (Service::new(&model), rates.iter().sum::<f64>());
        let (mut backlog, mut late, mut failed) = (0.0, 0.0, 0.0);
        for rate in rates {
            let served = service.serve(&Offered { backlog, ..offered(rate, 1) });
            backlog = served.backlog;
            late += rate * served.violation_rate / total;
            failed += rate * served.error_rate / total;
        }
        assert!(late > 0.5 && (late - share_over(&times, 0.25)).abs() < 0.02, "{late}");
        assert!(failed > 0.1 && (failed - share_over(&times, 1e9)).abs() < 0.01, "{failed}");
    }

    #[test]
    fn replicas_do_not_mend_a_full_dependency() {
        let dependency = Dependency { latency: Seconds(0.005), overloaded: Share(0.0) };
        let service = Service::new(&Model::default()).depending_on(Some(dependency), &Demand::steady(500.0, 1));
        assert!(service.serve(&offered(400.0, 10)).violation_rate < 1e-4);
        let served = service.serve(&offered(600.0, 100));
        assert!(served.violation_rate > 0.99 && served.cpu < 10.0, "{served:?}");
    }

    #[test]
    fn a_release_changes_capacity_from_its_time_on() {
        let release = Some(Release { after: Seconds(60.0), capacity: Amount(0.5) });
        let service = Service::new(&Model { release, idle_cpu: crate::units::Percent(0.0), ..Model::default() });
        let cpu = |step| service.serve(&Offered { step, ..offered(400.0, 10) }).cpu.round() as u32;
        assert_eq!((cpu(3), cpu(4)), (40, 80));
    }
}
