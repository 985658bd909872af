//! `cbr backtest`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde::Serialize;

use super::learn_input::{InputArgs, write_reading};
use super::{Context, output};
use crate::advisory::Advisory;
use crate::backtest::{Backtest, BacktestOptions, HpaName};
use crate::history::CsvReading;
use crate::report;
use crate::text::printable;
use crate::units::Seconds;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// How long a new replica takes to become ready [default: what the history shows, or 60s]
    #[arg(long, value_name = "DURATION")]
    startup: Option<Seconds>,
    /// Write a self-contained page with charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the proposed HPA settings as a patch for kubectl or Kustomize
    #[arg(long, value_name = "FILE.yaml")]
    hpa_patch: Option<PathBuf>,
    /// The HPA that the patch is for [default: the workload's name]
    #[arg(long, value_name = "NAME")]
    hpa_name: Option<String>,
}

#[derive(Debug, Serialize)]
struct Findings {
    #[serde(skip_serializing_if = "Option::is_none")]
    reading: Option<CsvReading>,
    #[serde(flatten)]
    backtest: Backtest,
    hpa_patch: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    context.format.is_json()?;
    args.check_outputs()?;
    let (history, reading) = args.input.read_one(context)?;
    let spinner = output::spinner("Replaying the history");
    let advisory = Advisory::in_memory(context.advisor()?, context.retrieval(None)?);
    let options = BacktestOptions { startup: args.startup, ..BacktestOptions::default() };
    let backtest = Backtest::run(&history, advisory, options)
        .with_context(|| format!("cannot backtest {}", history.workload()))?;
    drop(spinner);

    let hpa = HpaName::of(&history.template, args.hpa_name.as_deref());
    let hpa_patch = backtest.hpa.as_ref().map(|proposal| proposal.patch(&hpa, &backtest.hpa_doubts));
    let findings = Findings { reading, backtest, hpa_patch };
    // Neither a closed pipe nor a file that cannot be written may lose the other output.
    let saved = args.save(&findings);
    let printed = context.print(&findings, write_findings);
    saved.and(printed)
}

impl Args {
    fn check_outputs(&self) -> anyhow::Result<()> {
        let resolved = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let mut taken: Vec<_> = self.input.history.iter().filter_map(resolved).collect();
        for path in self.report.iter().chain(&self.hpa_patch).filter_map(resolved) {
            anyhow::ensure!(!taken.contains(&path), "{} is named twice, and would be overwritten", path.display());
            taken.push(path);
        }
        Ok(())
    }

    fn save(&self, Findings { backtest, hpa_patch, .. }: &Findings) -> anyhow::Result<()> {
        let patch = hpa_patch.as_deref();
        self.report.iter().try_for_each(|path| save(path, &report::backtest::render(backtest, patch)))?;
        let missing = "no HPA settings were found: the earlier history needs CPU that follows the load";
        self.hpa_patch.iter().try_for_each(|path| save(path, patch.context(missing)?))
    }
}

fn save(path: &Path, content: &str) -> anyhow::Result<()> {
    std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}

fn write_findings(out: &mut impl Write, Findings { reading, backtest, hpa_patch }: &Findings) -> io::Result<()> {
    reading.iter().try_for_each(|reading| write_reading(out, reading))?;
    let sla = backtest.sla.map_or_default(|sla| format!(" against {sla}"));
    writeln!(out, "Backtest of {}{sla}\n{}\n", printable(&backtest.workload), backtest.periods())?;
    let (header, rows) = backtest.table();
    writeln!(out, "{}\n", output::table(header.map(str::to_uppercase).each_ref().map(String::as_str), rows))?;
    let bold = anstyle::Style::new().bold();
    writeln!(out, "{bold}{}{bold:#}\n\nThe model:", backtest.headline())?;
    backtest.model_notes().iter().try_for_each(|note| writeln!(out, "  {note}"))?;
    if let Some(patch) = hpa_patch {
        writeln!(out, "\nThe proposed HPA, chosen on the earlier part (--hpa-patch FILE saves it):")?;
        patch.lines().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    Ok(())
}
