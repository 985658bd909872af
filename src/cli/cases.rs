//! `cbr cases`.

use super::Context;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: &Context, _: &Args) -> anyhow::Result<()> {
    anyhow::bail!("`cbr cases` is not built yet")
}
