//! `cbr doctor`.

use super::Context;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: &Context, _: &Args) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`cbr doctor` is not built yet")
}
