//! `watch` on standard input: its speed, its memory over a fleet, and whether all stays level.

use std::ops::Range;
use std::time::Instant;

use cbr::advisory::{Advisory, Mined};
use cbr::situation::Situation;
use rayon::prelude::*;

use crate::meter::{MIB, Usage, disk_of, measure, memory_of};
use crate::report::{Table, figure};
use crate::services::{SERVICES, as_workload, mine, name_of, renamed, simulate, write_lines};
use crate::store_support::WATCH;
use crate::support::Sandbox;

/// Fleets are read every ten minutes. That leaves as many minutes of demand as every 15 seconds, and
/// still a case every half hour, in a fortieth of the turns.
const FLEET_STEPS: usize = 40;
const FLEET_READINGS_A_DAY: usize = 144;

/// A day of 1,000 workloads, which is long enough for pruning and for the index to be written again.
const FLEET_SITUATIONS: usize = 144_000;

/// Past this many, workloads repeat the histories of others under names of their own, which saves mining them.
const DISTINCT_WORKLOADS: usize = 1000;

/// One of the equal parts of a run.
#[derive(Clone, Copy, Default)]
struct Period {
    situations_a_second: f64,
    most_memory: f64,
    most_disk: f64,
}

/// Feeds `watch` the `readings` of `workloads`, round by round.
fn watch<const PERIODS: usize>(
    sandbox: &Sandbox,
    timelines: &[Vec<Situation>],
    workloads: usize,
    readings: Range<usize>,
) -> (Usage, [Period; PERIODS]) {
    let reading = |at: usize, each: usize| Situation {
        workload: name_of(each),
        ..as_workload(&timelines[each % timelines.len()][at], each % DISTINCT_WORKLOADS)
    };
    let round = |at: usize| (0..workloads).map(move |each| reading(at, each));
    let total = workloads * readings.len();
    let input = write_lines(sandbox, "situations.jsonl", readings.flat_map(round));
    let (mut periods, length) = ([Period::default(); PERIODS], total / PERIODS);
    let (mut answered, mut start) = (0, Instant::now());
    let usage = measure(sandbox.command(&WATCH).stdin(input), |process, line| {
        assert!(line.starts_with(b"{\"workload\""), "no advice: {}", String::from_utf8_lossy(line));
        let period = &mut periods[answered / length];
        answered += 1;
        if answered % 1000 == 0 {
            period.most_memory = period.most_memory.max(memory_of(process, "VmRSS").unwrap_or(0.0));
            period.most_disk = period.most_disk.max(disk_of(sandbox) / MIB);
        }
        if answered % length == 0 {
            period.situations_a_second = length as f64 / start.elapsed().as_secs_f64();
            start = Instant::now();
        }
    });
    assert_eq!(usage.lines, total);
    (usage, periods)
}

/// Shows 60 days in six columns. Series and budgets are full after 30, and from then on nothing may grow.
fn sixty_days(workloads: usize, every: usize, table: &mut Table) -> Sandbox {
    let (sandbox, timelines) = (Sandbox::new(), simulate(workloads.min(SERVICES), 60, every));
    let (_, periods) = watch::<6>(&sandbox, &timelines, workloads, 0..timelines[0].len());
    for (number, period) in periods.iter().enumerate() {
        table.column(format!("Days {}-{}", 10 * number + 1, 10 * number + 10));
        let (full, slack) = (periods[3], if number > 3 { 1.15 } else { f64::INFINITY });
        let least = (full.situations_a_second / slack).max(5000.0);
        table.check("Situations a second", period.situations_a_second, "5,000, and level", least..);
        table.check("Most MiB resident", period.most_memory, "level", ..=slack * full.most_memory);
        table.check("Most MiB on disk", period.most_disk, "level", ..=slack * full.most_disk);
    }
    sandbox
}

/// One workload, read every minute.
pub fn replay(table: &mut Table) -> Sandbox {
    sixty_days(1, 4, table)
}

pub fn level(workloads: usize, table: &mut Table) -> Sandbox {
    sixty_days(workloads, FLEET_STEPS, table)
}

/// Watches fleets that have learnt 14 days, each for the same number of situations.
pub fn fleets(sizes: &[usize], table: &mut Table) -> Vec<Sandbox> {
    let learnt = 14 * FLEET_READINGS_A_DAY;
    // Mined from a reading every two minutes, so that the workloads fill their budgets of cases.
    let (histories, timelines) = (simulate(SERVICES, 24, 8), simulate(SERVICES, 24, FLEET_STEPS));
    let learn = |workload: usize| mine(&histories[workload % SERVICES][..14 * 720], workload);
    let distinct: Vec<Mined> =
        (0..DISTINCT_WORKLOADS.min(*sizes.iter().max().unwrap())).into_par_iter().map(learn).collect();
    let run_size = |workloads: &usize| {
        let (sandbox, count) = (Sandbox::new(), *workloads as f64);
        let mut advisory = Advisory::at(&sandbox.store(), <_>::default(), <_>::default());
        let mut cases = 0;
        for some in (0..*workloads).collect::<Vec<_>>().chunks(500) {
            let mined = some.par_iter().map(|workload| renamed(&distinct[workload % DISTINCT_WORKLOADS], *workload));
            cases += advisory.learn(mined.collect()).unwrap().added;
        }
        drop(advisory);
        let readings = learnt..learnt + (FLEET_SITUATIONS / workloads).min(10 * FLEET_READINGS_A_DAY);
        let (usage, [period]) = watch(&sandbox, &timelines, *workloads, readings);
        table.column(format!("{} workloads", figure(count)));
        table.note("Cases", cases as f64);
        table.check("Peak MiB resident", usage.peak_mib, "512 at 1,000", ..=512.0 * (count / 1000.0).max(1.0));
        table.note("Most MiB on disk", period.most_disk);
        table.check("Situations a second", period.situations_a_second, "5,000", 5000.0..);
        sandbox
    };
    sizes.iter().map(run_size).collect()
}
