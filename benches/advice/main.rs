//! The advisor against the HPA on real traces and modelled services. Every figure is simulated.
//!
//! `cargo bench --bench advice -- --data FOLDER`, where `FOLDER/traces` holds the CSV files.

mod baselines;
mod dump;
mod headline;
mod learning;
mod release;
mod report;
mod trial;

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;

use self::trial::Trial;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Section {
    /// Waste, violations and scale events against the HPA
    Headline,
    /// The first day, from an empty store
    Day1,
    /// A release that halves or doubles capacity
    Release,
    /// Learning from three days that an HPA controlled
    History,
    /// What capacity, outlook and fitted weights each add
    Ablation,
}

#[derive(Debug, Parser)]
struct Options {
    /// The folder that holds traces/
    #[arg(long, env = "CBR_DATA")]
    data: PathBuf,
    /// Only the traces whose names contain one of these, held out or not
    #[arg(long, value_delimiter = ',')]
    traces: Vec<String>,
    /// Only the models whose names contain one of these, held out or not
    #[arg(long, value_delimiter = ',')]
    models: Vec<String>,
    /// Only these sections
    #[arg(long, value_delimiter = ',')]
    sections: Vec<Section>,
    /// Add the traces and models that are held out from tuning
    #[arg(long)]
    held_out: bool,
    /// Give the advisor no precedents, which is quicker
    #[arg(long)]
    no_retrieval: bool,
    /// Cut each trace to this many days
    #[arg(long)]
    days: Option<usize>,
    /// Seeds the noise
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Write the steps of one trace on one model as CSV, and do nothing else
    #[arg(long, value_name = "FILE")]
    dump: Option<PathBuf>,
    /// With --dump, multiply capacity by this as the release section does
    #[arg(long, requires = "dump", value_name = "FACTOR")]
    release: Option<f64>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let trials = Trial::select(&options)?;
    if let Some(path) = &options.dump {
        return dump::write(path, &trials, options.release);
    }
    let sections = if options.sections.is_empty() { clap::ValueEnum::value_variants() } else { &options.sections[..] };
    for section in sections {
        let started = Instant::now();
        match section {
            Section::Headline => headline::run(&trials),
            Section::Day1 => headline::first_day(&trials),
            Section::Release => release::run(&trials),
            Section::History => learning::from_an_hpa(&trials),
            Section::Ablation => learning::ablations(&trials),
        }
        println!("({:.0} s)", started.elapsed().as_secs_f64());
    }
    Ok(())
}
