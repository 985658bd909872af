//! The options that every command takes, resolved.

use std::path::PathBuf;

use anyhow::Context as _;
use serde::Serialize;

use super::output::{self, Format, Stdout};
use crate::advisor::Advisor;
use crate::fuzzy::Rules;
use crate::settings::Config;
use crate::taxonomy::Taxonomies;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// The folder of the case base [default: cbr in your data directory]
    #[arg(long, global = true, env = "CBR_STORE", value_name = "DIR")]
    store: Option<PathBuf>,
    /// A YAML or JSON config file
    #[arg(long, global = true, env = "CBR_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The format of the output; csv and markdown are for `scan`
    #[arg(long, short, global = true, value_enum, ignore_case = true, default_value_t = Format::Text)]
    output: Format,
}

impl GlobalArgs {
    pub fn unconfigured(self) -> Self {
        Self { config: None, ..self }
    }
}

/// What every command starts from.
#[derive(Debug)]
pub struct Context {
    store: Option<PathBuf>,
    pub config: Config,
    pub format: Format,
}

impl Context {
    pub fn resolve(args: GlobalArgs) -> anyhow::Result<Self> {
        let config = args.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        Ok(Self { store: args.store, config, format: args.output })
    }

    /// The folder of the store, which need not exist yet.
    pub fn store_dir(&self) -> anyhow::Result<PathBuf> {
        let in_data_dir = || Some(dirs::data_dir()?.join("cbr"));
        self.store.clone().or_else(in_data_dir).context("you have no data directory; pass --store DIR")
    }

    /// The fuzzy rules, as configured.
    pub fn rules(&self) -> anyhow::Result<Rules> {
        Ok(Rules::resolve(self.config.rules.as_deref())?)
    }

    /// The advisor, as configured.
    pub fn advisor(&self) -> anyhow::Result<Advisor> {
        let Config { advisor, taxonomies, .. } = &self.config;
        Ok(Advisor::new(advisor.clone()).with_knowledge(self.rules()?, Taxonomies::resolve(taxonomies.as_deref())?))
    }

    /// Prints `value` as JSON, or through `as_text`, as `--output` asks.
    pub fn print<T: Serialize>(
        &self,
        value: &T,
        as_text: impl FnOnce(&mut Stdout, &T) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        let wants_json = self.format.is_json()?;
        output::with_stdout(|out| Ok(if wants_json { output::write_json(out, value) } else { as_text(out, value) }?))
    }
}
