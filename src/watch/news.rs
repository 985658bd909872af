//! Logs each problem as it starts and as it ends, and not in every round between.

use std::collections::BTreeSet;

use crate::cluster::Round;
use crate::text::{counted, printable};

#[derive(Debug, Default)]
pub struct News {
    problems: BTreeSet<String>,
    workloads: Option<usize>,
}

impl News {
    pub fn tell(&mut self, round: &Round) {
        let problems: BTreeSet<_> = round.blind.iter().chain(&round.gaps).cloned().collect();
        for ended in self.problems.difference(&problems) {
            tracing::info!("no longer: {}", printable(ended));
        }
        for started in problems.difference(&self.problems) {
            tracing::warn!("{}", printable(started));
        }
        self.problems = problems;
        let count = round.workloads.len();
        if round.blind.is_none() && self.workloads.replace(count) != Some(count) {
            tracing::info!("watching {}", counted(count, "workload"));
        }
    }
}
