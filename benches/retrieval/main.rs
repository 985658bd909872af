//! Retrieval and fuzzy inference, side by side with faiss, SciPy, cbrkit and fuzzylite.
//!
//! `cargo bench --bench retrieval -- [--python PATH] [--data DIR] [search|fuzzy|catalogs]`

mod cases;
mod catalogs;
mod clock;
mod embedding;
mod fuzzy;
mod search;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use clap::Parser;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Search,
    Fuzzy,
    /// Check where the taxonomies place real machine types; it needs --data
    Catalogs,
}

#[derive(Parser)]
struct Args {
    #[arg(value_enum, default_values = ["search", "fuzzy"])]
    parts: Vec<Part>,
    /// A Python with the packages of benches/retrieval/requirements.txt
    #[arg(long, env = "CBR_PYTHON", default_value = "python3")]
    python: PathBuf,
    /// The folder that holds catalogs/
    #[arg(long, env = "CBR_DATA")]
    data: Option<PathBuf>,
    /// The numbers of cases to search
    #[arg(long, value_delimiter = ',', default_values_t = [10_000, 1_000_000])]
    sizes: Vec<usize>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// What a peer prints.
fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {command:?}"))?;
    anyhow::ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

fn main() -> anyhow::Result<ExitCode> {
    let args = Args::parse();
    let mut all_met = true;
    for part in &args.parts {
        all_met &= match part {
            Part::Search => search::run(&args.python, &args.sizes)?,
            Part::Fuzzy => fuzzy::run()?,
            Part::Catalogs => catalogs::run(&args.data.as_ref().context("catalogs needs --data")?.join("catalogs"))?,
        };
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
