//! `watch` on standard input: its speed, its memory over a fleet, and whether all stays level.

use std::ops::Range;
use std::time::Instant;

use cbr::advisory::{Advisory, Mined};
use cbr::simulation::DAY;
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

/// Over 60 days they are read every hour, which replaces each workload's cases nearly three times.
const LEVEL_STEPS: usize = 240;

const DAYS_LEARNT: usize = 14;
const DAYS_SIMULATED: usize = 24;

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
fn report_sixty_days(periods: &[Period; 6], table: &mut Table) {
    for (number, period) in periods.iter().enumerate() {
        table.column(format!("Days {}-{}", 10 * number + 1, 10 * number + 10));
        let (full, slack) = (periods[3], if number > 3 { 1.15 } else { f64::INFINITY });
        let least = (full.situations_a_second / slack).max(5000.0);
        table.check("Situations a second", period.situations_a_second, "5,000, and level", least..);
        table.check("Most MiB resident", period.most_memory, "level", ..=slack * full.most_memory);
        table.check("Most MiB on disk", period.most_disk, "level", ..=slack * full.most_disk);
    }
}

/// One workload, read every minute.
pub fn replay(table: &mut Table) -> Sandbox {
    let (sandbox, timelines) = (Sandbox::new(), simulate(1, 60, 4));
    report_sixty_days(&watch(&sandbox, &timelines, 1, 0..timelines[0].len()).1, table);
    sandbox
}

/// What `learn` mines from 14 days of each of the first `count` workloads, as far as they are distinct.
fn mine_fleet(count: usize) -> Vec<Mined> {
    // A reading every two minutes fills the workloads' budgets of cases.
    let histories = simulate(SERVICES, DAYS_SIMULATED, 8);
    let learn = |workload: usize| mine(&histories[workload % SERVICES][..DAYS_LEARNT * 720], workload);
    (0..count.min(DISTINCT_WORKLOADS)).into_par_iter().map(learn).collect()
}

/// A store in which `workloads` have learnt what was `mined`, and how many cases it has.
fn learnt_store(mined: &[Mined], workloads: usize) -> (Sandbox, u64) {
    let sandbox = Sandbox::new();
    let mut advisory = Advisory::at(&sandbox.store(), <_>::default(), <_>::default());
    let mut learn = |some: &[usize]| {
        let some = some.par_iter().map(|workload| renamed(&mined[workload % DISTINCT_WORKLOADS], *workload));
        advisory.learn(some.collect()).unwrap().added
    };
    let cases = (0..workloads).collect::<Vec<_>>().chunks(500).map(&mut learn).sum();
    (sandbox, cases)
}

/// Watches a fleet that has learnt 14 days for 60 more.
pub fn level(workloads: usize, table: &mut Table) -> Sandbox {
    let (sandbox, _) = learnt_store(&mine_fleet(workloads), workloads);
    let timelines = simulate(SERVICES, DAYS_LEARNT + 60, LEVEL_STEPS);
    let (usage, periods) = watch(&sandbox, &timelines, workloads, DAYS_LEARNT * DAY / LEVEL_STEPS..timelines[0].len());
    report_sixty_days(&periods, table);
    check_peak(&usage, workloads, table);
    sandbox
}

/// Watches fleets that have learnt 14 days, each for the same number of situations.
pub fn fleets(sizes: &[usize], table: &mut Table) -> Vec<Sandbox> {
    let mined = mine_fleet(*sizes.iter().max().unwrap());
    let timelines = simulate(SERVICES, DAYS_SIMULATED, FLEET_STEPS);
    let run_size = |workloads: &usize| {
        let (sandbox, cases) = learnt_store(&mined, *workloads);
        let first = DAYS_LEARNT * DAY / FLEET_STEPS;
        let readings = first..(first + FLEET_SITUATIONS / workloads).min(timelines[0].len());
        let (usage, [period]) = watch(&sandbox, &timelines, *workloads, readings);
        table.column(format!("{} workloads", figure(*workloads as f64)));
        table.note("Cases", cases as f64);
        check_peak(&usage, *workloads, table);
        table.note("Most MiB on disk", period.most_disk);
        table.check("Situations a second", period.situations_a_second, "5,000", 5000.0..);
        sandbox
    };
    sizes.iter().map(run_size).collect()
}

fn check_peak(usage: &Usage, workloads: usize, table: &mut Table) {
    let allowed = 512.0 * (workloads as f64 / 1000.0).max(1.0);
    table.check("Peak MiB resident", usage.peak_mib, "512 at 1,000", ..=allowed);
}
