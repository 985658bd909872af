//! One inference of FHS, beside fuzzylite running the same controller.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::Context;
use cbr::fuzzy::{DEFAULT_MAX_STEP, Inputs, Rules};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::clock::micros_each;
use crate::{output_of, verdict};

const TARGET: f64 = 10.0;
const MAX_REPLICAS: u32 = 20;

/// fuzzylite times by the wall clock, so it gets many short runs, of which the best counts.
const ROWS: usize = 100;
const RUNS: usize = 500;

/// fuzzylite samples the output set. Its default of 100 points comes this near the exact centroid.
const SAMPLING_ERROR: f64 = 0.02;

/// The controller in fuzzylite's own language.
fn engine() -> Result<String, std::fmt::Error> {
    // Evenly spaced triangles, of which the outer two stay at 1.
    let terms = |names: &[&str], first: f64, spacing: f64| {
        let term = |(index, name): (usize, &&str)| {
            let [left, peak, right] = [-1.0, 0.0, 1.0].map(|foot| first + spacing * (index as f64 + foot));
            match index {
                0 => format!("  term: {name} Ramp {right} {peak}\n"),
                _ if index == names.len() - 1 => format!("  term: {name} Ramp {left} {peak}\n"),
                _ => format!("  term: {name} Triangle {left} {peak} {right}\n"),
            }
        };
        names.iter().enumerate().map(term).collect::<String>()
    };
    let (levels, quarter) = (terms(&["VL", "L", "M", "H", "VH"], 0.0, 0.25), f64::from(MAX_REPLICAS - 1) / 4.0);
    let step = f64::from(DEFAULT_MAX_STEP);
    let mut text = format!(
        "Engine: fhs\n\
         InputVariable: cpu\n  range: 0 1\n{levels}\
         InputVariable: packets\n  range: 0 1\n{levels}\
         InputVariable: replicas\n  range: 1 {MAX_REPLICAS}\n{}\
         OutputVariable: delta\n  range: -{step} {step}\n  aggregation: Maximum\n  defuzzifier: Centroid 100\n{}\
         RuleBlock: rules\n  conjunction: Minimum\n  implication: Minimum\n  activation: General\n",
        terms(&["L", "M", "H"], 1.0 + quarter, quarter),
        terms(&["HD", "MD", "LD", "Z", "LI", "MI", "HI"], -0.75 * step, 0.25 * step),
    );
    for line in include_str!("../../casebase/rules.csv").lines().skip(1) {
        let [_, cpu, packets, replicas, delta] = line.split(',').collect::<Vec<_>>()[..] else { panic!("{line}") };
        writeln!(
            text,
            "  rule: if cpu is {cpu} and packets is {packets} and replicas is {replicas} then delta is {delta}"
        )?;
    }
    Ok(text)
}

/// fuzzylite's microseconds an inference, by its own benchmark, and the greatest gap between its answers and ours.
fn fuzzylite(inputs: &[Inputs]) -> anyhow::Result<(f64, f64)> {
    let folder = tempfile::tempdir()?;
    let row = |inputs: &Inputs| format!("{} {} {}", inputs.x_cpu, inputs.x_packets, inputs.replicas);
    fs::write(folder.path().join("fhs.fll"), engine()?)?;
    fs::write(folder.path().join("rows.fld"), inputs.iter().map(row).collect::<Vec<_>>().join("\n"))?;
    let run = |args: &str| output_of(Command::new("fuzzylite").current_dir(folder.path()).args(args.split(' ')));

    let answers = run("-i fhs.fll -if fll -of fld -d rows.fld -decimals 6 -dheader false -dinputs false")?;
    let answers = answers.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    anyhow::ensure!(answers.len() == inputs.len(), "fuzzylite answered {} rows", answers.len());
    let gaps = inputs.iter().zip(answers).map(|(inputs, answer)| (Rules::default().delta(inputs) - answer).abs());

    run(&format!("benchmark fhs.fll rows.fld {RUNS} times.tsv"))?;
    let table = fs::read_to_string(folder.path().join("times.tsv"))?;
    let nanos = table.trim_end().rsplit('\t').take(RUNS).map(str::parse).collect::<Result<Vec<u64>, _>>()?;
    let best = nanos.into_iter().min().context("fuzzylite gave no times")?;
    Ok((best as f64 / 1e3 / inputs.len() as f64, gaps.max_by(f64::total_cmp).unwrap_or_default()))
}

pub fn run() -> anyhow::Result<bool> {
    let rng = &mut StdRng::seed_from_u64(0);
    let random = |_| Inputs::new(rng.random(), rng.random(), rng.random_range(1..=MAX_REPLICAS), MAX_REPLICAS);
    let inputs: Vec<_> = (0..100_000).map(random).collect();
    let (theirs, gap) = fuzzylite(&inputs[..ROWS])?;
    anyhow::ensure!(gap < SAMPLING_ERROR, "fuzzylite's answers differ by {gap}, so it runs another controller");

    let rules = Rules::default();
    let bare = micros_each(&inputs, |inputs| rules.delta(inputs));
    let traced = micros_each(&inputs, |inputs| rules.infer(inputs));
    println!("\n| One inference | Microseconds | Over fuzzylite |\n|---|---|---|");
    println!("| fuzzylite, within {gap:.4} of the exact centroid | {theirs:.2} | |");
    for (name, ours) in [("cbr", bare), ("cbr, with the trace of fired rules", traced)] {
        println!("| {name} | {ours:.3} | {:.0}x, {} |", theirs / ours, verdict(theirs / ours >= TARGET));
    }
    Ok(theirs / bare.max(traced) >= TARGET)
}
