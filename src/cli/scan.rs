//! `cbr scan`.

use super::Context;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: &Context, _: &Args) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`cbr scan` is not built yet")
}
