//! `cbr simulate`.

use super::Context;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: &Context, _: &Args) -> anyhow::Result<()> {
    anyhow::bail!("`cbr simulate` is not built yet")
}
