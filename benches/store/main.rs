//! The store's speed, size and durability, measured on whole processes with simulated services.
//! Memory is read from /proc, so this needs Linux.
//!
//! `cargo bench --bench store -- [cases|replay|fleet|level|kills] [--sizes N,..]`

mod cases;
#[path = "../../tests/cli/durability/kills.rs"]
mod kills;
mod meter;
mod report;
mod services;
#[path = "../../tests/cli/simulated_fleet.rs"]
mod simulated_fleet;
#[path = "../../tests/cli/store_support.rs"]
mod store_support;
#[path = "../../tests/cli/support.rs"]
mod support;
mod watch;

use std::process::ExitCode;

use clap::Parser;

use self::report::Table;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Import, export, size and retrieve
    Cases,
    /// Situations a second through standard input
    Replay,
    /// The memory of a watch over many workloads
    Fleet,
    /// A fleet's memory and disk over 60 days
    Level,
    /// Random kills
    Kills,
}

#[derive(Parser)]
struct Args {
    #[arg(value_enum, default_values = ["cases", "replay", "fleet", "level", "kills"])]
    parts: Vec<Part>,
    /// How many cases, workloads or kills, in place of a part's usual numbers
    #[arg(long, value_delimiter = ',')]
    sizes: Option<Vec<usize>>,
    /// Leave the stores and inputs in the temporary folder, for a profiler
    #[arg(long)]
    keep: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn survive_kills(count: usize, table: &mut Table) {
    for (victim, kills) in kills::survive(count, 1) {
        table.column(format!("{victim:?}"));
        table.note("Kills, with nothing lost", kills as f64);
    }
}

fn main() -> ExitCode {
    let (args, mut missed) = (Args::parse(), 0);
    let sizes = |usual: &'static [usize]| args.sizes.as_deref().unwrap_or(usual);
    for part in &args.parts {
        let (mut table, mut sandboxes) = (Table::default(), Vec::new());
        match part {
            Part::Cases => sandboxes = cases::run(sizes(&[10_000, 100_000, 1_000_000]), &mut table),
            Part::Replay => sandboxes.push(watch::replay(&mut table)),
            Part::Fleet => sandboxes = watch::fleets(sizes(&[100, 1000]), &mut table),
            Part::Level => sandboxes.push(watch::level(sizes(&[1000])[0], &mut table)),
            Part::Kills => survive_kills(sizes(&[1000])[0], &mut table),
        }
        table.print();
        missed += table.missed;
        for sandbox in sandboxes.into_iter().filter(|_| args.keep) {
            eprintln!("kept {}", sandbox.dir().display());
            std::mem::forget(sandbox);
        }
    }
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
