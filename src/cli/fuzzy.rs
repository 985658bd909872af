//! `cbr fuzzy`: the published controller alone, without the guards.

use std::io::{self, Write};
use std::path::PathBuf;

use super::{Context, output};
use crate::fuzzy::{DEFAULT_MAX_STEP, Inference, Inputs, Rules};
use crate::situation::MAX_REPLICAS;

#[derive(Debug, clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// CPU per replica over its ceiling, from 0 to 1; more saturates
    #[arg(long, value_name = "X", value_parser = normalized)]
    x_cpu: f64,
    /// Packets per replica over their ceiling, from 0 to 1; more saturates
    #[arg(long, value_name = "X", value_parser = normalized)]
    x_packets: f64,
    /// The replicas that run now
    #[arg(long, value_name = "N", value_parser = count(0))]
    replicas: u32,
    /// The least next count
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count(0))]
    min_replicas: u32,
    /// The greatest next count, and the end of the replica axis
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = count(1))]
    max_replicas: u32,
    /// K, the end of the output axis
    #[arg(long, value_name = "K", default_value_t = DEFAULT_MAX_STEP, value_parser = count(1))]
    max_step: u32,
    /// A CSV table of rules, in place of the published ones
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
}

fn normalized(text: &str) -> Result<f64, &'static str> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number.map(|number| number.min(1.0)).ok_or("expected a number from 0 to 1")
}

fn count(least: i64) -> impl clap::builder::TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(least..=i64::from(MAX_REPLICAS))
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    let &Args { x_cpu, x_packets, replicas, min_replicas, max_replicas, max_step, ref rules } = args;
    anyhow::ensure!(
        min_replicas <= max_replicas,
        "--min-replicas {min_replicas} is above --max-replicas {max_replicas}"
    );
    let rules = Rules::resolve(rules.as_deref().or(context.config.rules.as_deref()))?;
    let inference = rules.infer(&Inputs { x_cpu, x_packets, replicas, min_replicas, max_replicas, max_step });
    context.print(&inference, write_text)
}

fn write_text(out: &mut impl Write, inference: &Inference) -> io::Result<()> {
    writeln!(out, "delta {:+.4}, replicas {} -> {}\n", inference.delta, inference.inputs.replicas, inference.next)?;
    let rows = inference
        .fired
        .iter()
        .map(|fired| [fired.rule.to_string(), format!("{:.2}", fired.strength), fired.to_string()]);
    writeln!(out, "{}", output::table(["RULE", "STRENGTH", "READS"], rows))
}
