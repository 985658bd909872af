//! `cbr snapshot`.

use super::Context;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: &Context, _: &Args) -> anyhow::Result<()> {
    anyhow::bail!("`cbr snapshot` is not built yet")
}
