//! Load and replicas over time, drawn with block characters.

use std::io::{self, Write};
use std::ops::Range;

use anstyle::AnsiColor;

use crate::simulation::{STEP, Score, Step};
use crate::units::{Amount, Seconds, Share};

/// With the labels, a plot fits 80 columns.
const WIDTH: usize = 66;
const HEIGHT: usize = 3;
const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Draws the load, and then each run's replicas on one scale, marking where it broke the SLA.
pub fn write(
    out: &mut impl Write,
    runs: &[(String, &[Step])],
    allowance: Share,
    period: Range<Seconds>,
) -> io::Result<()> {
    let Some((_, first)) = runs.first() else { return Ok(()) };
    let load = means(first, |step| step.rate);
    let peak = highest(&load);
    writeln!(out)?;
    write_bars(out, ["load", &format!("0-{}/s", Amount(peak))], &load, peak, AnsiColor::BrightBlack)?;

    let replicas: Vec<_> = runs.iter().map(|(_, steps)| means(steps, |step| f64::from(step.replicas))).collect();
    let top = highest(&replicas.concat()).ceil();
    let red = AnsiColor::Red.on_default();
    for ((name, steps), replicas) in runs.iter().zip(&replicas) {
        writeln!(out)?;
        write_bars(out, [name, &format!("0-{top}")], replicas, top, AnsiColor::Cyan)?;
        let mark = |steps| if Score::of(steps).violation_share() > allowance.0 { '!' } else { ' ' };
        let marks: String = columns(steps).map(mark).collect();
        if marks.contains('!') {
            writeln!(out, "{:14}{red}{}{red:#}", "", marks.trim_end())?;
        }
    }
    let (start, end) = (period.start.to_string(), period.end.to_string());
    writeln!(out, "{:14}{start}{end:>rest$}", "", rest = WIDTH - start.len())?;
    let column = Seconds(STEP.0 * (first.len() as f64 / WIDTH as f64).max(1.0));
    writeln!(
        out,
        "\nA column is the mean of {column}; {red}!{red:#} marks more than {allowance} of requests over the limit."
    )
}

/// The steps behind each column. A short run repeats them.
fn columns(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    (0..WIDTH).map(|column| {
        let start = column * steps.len() / WIDTH;
        &steps[start..((column + 1) * steps.len() / WIDTH).max(start + 1)]
    })
}

/// Each column's mean; NaN where demand is unknown.
fn means(steps: &[Step], value: fn(&Step) -> f64) -> Vec<f64> {
    let mean = |steps: &[Step]| {
        let known = || steps.iter().filter(|step| !step.rate.is_nan());
        known().map(value).sum::<f64>() / known().count() as f64
    };
    columns(steps).map(mean).collect()
}

fn highest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

fn write_bars(out: &mut impl Write, labels: [&str; 2], values: &[f64], top: f64, colour: AnsiColor) -> io::Result<()> {
    let style = colour.on_default();
    for (row, label) in (0..HEIGHT).rev().zip(labels.into_iter().chain([""])) {
        let block = |value: &f64| match (value / top * (8 * HEIGHT) as f64).round() as usize {
            _ if value.is_nan() && row == 0 => '?',
            eighths => BLOCKS[eighths.saturating_sub(8 * row).min(8)],
        };
        writeln!(out, "{label:13}│{style}{}{style:#}", values.iter().map(block).collect::<String>().trim_end())?;
    }
    Ok(())
}
