//! Import, export, size and `retrieve`, on stores of several sizes.

use std::time::Instant;

use cbr::case::Case;
use cbr::situation::Situation;
use rayon::prelude::*;

use crate::meter::{disk_of, measure};
use crate::report::{Table, figure};
use crate::services::{SERVICES, as_workload, load_factor, mine, simulate, write_lines};
use crate::support::Sandbox;

const QUERIES: usize = 41;

/// What an export may take at any size.
const EXPORT_MIB: f64 = 128.0;

/// The cases of as many workloads as are taken, from each service's own.
fn fleet_cases(by_service: &[Vec<Case>]) -> impl Iterator<Item = Case> {
    by_service.iter().cycle().enumerate().flat_map(|(workload, cases)| {
        cases.iter().map(move |case| {
            let (situation, mut outcome) = (as_workload(&case.situation, workload), case.outcome);
            outcome.requests_per_second.iter_mut().for_each(|rate| rate.0 *= load_factor(workload));
            let id = format!("{}@{}", situation.workload, situation.time.unwrap());
            Case { id, origin: case.origin, situation, action: case.action, outcome }
        })
    })
}

/// The median and the longest time of `retrieve` on moments after those that the cases come from, in milliseconds.
fn time_retrieve(sandbox: &Sandbox, timelines: &[Vec<Situation>]) -> (f64, f64) {
    let mut times: [f64; QUERIES] = std::array::from_fn(|query| {
        let situation = as_workload(timelines[query].iter().nth_back(query * 7).unwrap(), query);
        sandbox.write("snapshot.json", serde_json::to_string(&situation).unwrap());
        let start = Instant::now();
        assert!(sandbox.command(&["retrieve", "--situation", "snapshot.json"]).output().unwrap().status.success());
        1000.0 * start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    (times[QUERIES / 2], times[QUERIES - 1])
}

pub fn run(sizes: &[usize], table: &mut Table) -> Vec<Sandbox> {
    let timelines = simulate(SERVICES, 8, 20);
    let first_week = |timeline: &Vec<Situation>| mine(&timeline[..timeline.len() / 8 * 7], 0).cases;
    let by_service: Vec<_> = timelines.par_iter().map(first_week).collect();
    let run_size = |size: &usize| {
        let (sandbox, count) = (Sandbox::new(), *size as f64);
        let text = write_lines(&sandbox, "cases.jsonl", fleet_cases(&by_service).take(*size)).metadata().unwrap().len();
        let run = |args: &[&str]| measure(&mut sandbox.command(&[&["cases"], args].concat()), |_, _| ());
        table.column(format!("{} cases", figure(count)));

        let import = run(&["import", "cases.jsonl"]);
        let (retrieve, slowest) = time_retrieve(&sandbox, &timelines);
        let allowed = if *size <= 10_000 { 20.0 } else { 80.0 * (count / 1e6).max(1.0) };
        table.check("`retrieve`, median ms", retrieve, "20 at 10,000; 80 at 1,000,000", ..=allowed);
        table.note("`retrieve`, slowest ms", slowest);
        table.check("`import`, cases a second", count / import.seconds, "200,000", 200_000.0..);
        table.note("`import`, peak MiB", import.peak_mib);
        let export = run(&["export"]);
        assert_eq!(export.lines, *size);
        table.check("`export`, cases a second", count / export.seconds, "200,000", 200_000.0..);
        table.check("`export`, peak MiB", export.peak_mib, "constant", ..=EXPORT_MIB);
        table.check("Bytes a case on disk, index included", disk_of(&sandbox) / count, "500", ..=500.0);
        table.note("Bytes a case as JSON", text as f64 / count);

        let first = fleet_cases(&by_service).next().unwrap().id;
        for (measure, args) in [
            ("`list`, ms", &["list"][..]),
            ("`show`, ms", &["show", &first]),
            ("`stats`, ms", &["stats"]),
            ("`verify`, ms", &["verify"]),
            ("`prune --dry-run`, ms", &["prune", "--dry-run", "--include-imported", "--budget", "100"]),
            ("`forget` one case, ms", &["forget", &first]),
        ] {
            table.note(measure, 1000.0 * run(args).seconds);
        }
        sandbox
    };
    sizes.iter().map(run_size).collect()
}
