//! Requests as the simulator models them: random arrivals, random costs, and each to a task picked at random.

use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cbr::simulation::STEP;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use crate::lab::request;
use crate::setup::LIMIT;

/// How the requests of one step fared.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sent {
    pub requests: u32,
    /// Answered after the limit, or not at all.
    pub late: u32,
    /// What they cost together, in mean requests.
    pub cost: f64,
}

/// Sends each step's requests on time, however slowly they are answered. Every call sends the same ones.
pub fn send(rates: &[f32], start: Instant, tasks: &Mutex<Vec<SocketAddr>>) -> Vec<Sent> {
    let (mut random, mut seconds) = (Xoshiro256PlusPlus::seed_from_u64(1), 0.0);
    let steps = Mutex::new(vec![Sent::default(); rates.len()]);
    std::thread::scope(|scope| {
        while let Some(rate) = rates.get((seconds / STEP.0) as usize) {
            std::thread::sleep((start + Duration::from_secs_f64(seconds)).saturating_duration_since(Instant::now()));
            let (step, cost, pick): (_, f64, f64) = ((seconds / STEP.0) as usize, random.sample(Exp1), random.random());
            let task = tasks.lock().map(|tasks| tasks.get((pick * tasks.len() as f64) as usize).copied()).unwrap();
            let steps = &steps;
            scope.spawn(move || {
                let sent = Instant::now();
                let served = task.is_some_and(|task| request(task, &format!("/work?cost={cost:.3}")).unwrap_or(false));
                let is_late = !served || sent.elapsed() > LIMIT.duration();
                let step = &mut steps.lock().unwrap()[step];
                *step =
                    Sent { requests: step.requests + 1, late: step.late + u32::from(is_late), cost: step.cost + cost };
            });
            seconds += random.sample::<f64, _>(Exp1) / f64::from(*rate);
        }
    });
    steps.into_inner().unwrap()
}
