//! `cbr learn --prometheus`.

use std::io::{self, Write};

use anyhow::Context as _;
use jiff::Timestamp;
use serde::Serialize;

use super::{Context, output};
use crate::prometheus::history::{self, Archive, Ledger, Lesson, Listed};
use crate::text::{counted, printable};

#[derive(Debug, Serialize)]
struct Summary {
    cluster: String,
    from: Timestamp,
    to: Timestamp,
    added: u64,
    workloads: Vec<Lesson>,
}

pub fn run(context: &Context, archive: &Archive, workloads: &[Listed], restart: bool) -> anyhow::Result<()> {
    let mut ledger = Ledger::open(&context.store_dir()?);
    if restart {
        ledger = ledger.restarted();
    }
    let bar = output::progress("Learning", Some(workloads.len() as u64));
    let lessons = history::learn(archive, workloads, &mut context.advisory()?, &mut ledger, || bar.inc(1));
    let lessons = lessons.with_context(|| {
        format!(
            "stopped after {} of {} workloads, and the same command goes on from there",
            bar.position(),
            workloads.len()
        )
    })?;
    drop(bar);
    let (from, to) = (archive.period().start(), archive.period().end());
    let added = lessons.iter().map(|lesson| lesson.added).sum();
    let cluster = archive.id_of(&workloads[0]).cluster;
    context.print(&Summary { cluster, from, to, added, workloads: lessons }, write_summary)
}

fn write_summary(out: &mut impl Write, Summary { from, to, added, workloads, .. }: &Summary) -> io::Result<()> {
    let rows = workloads.iter().map(|lesson| {
        let resumed = lesson.resumed.then_some("the earlier part was learnt before");
        let notes: Vec<_> = resumed.into_iter().chain(lesson.gaps.iter().map(String::as_str)).collect();
        let [name, notes] = [&lesson.workload, &notes.join("; ")].map(|text| printable(text).into_owned());
        [name, lesson.samples.to_string(), lesson.added.to_string(), notes]
    });
    writeln!(out, "{}\n", output::table(["WORKLOAD", "SAMPLES", "NEW CASES", "NOTES"], rows))?;
    let (cases, workloads) = (counted(*added, "new case"), counted(workloads.len(), "workload"));
    writeln!(out, "Learnt {cases} of {workloads} ({from:.0} to {to:.0}).")
}
