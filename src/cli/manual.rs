//! Commands that describe `cbr` itself: schemas, shell completions and the man page.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::{CommandFactory, ValueEnum};
use schemars::{Schema, schema_for};

use super::Cli;
use super::output::{with_raw_stdout, write_json};
use crate::advice::Advice;
use crate::case::Case;
use crate::settings::Config;
use crate::similarity::Weights;
use crate::situation::Situation;
use crate::taxonomy::Taxonomies;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the JSON Schema of a format, or write them all into a folder
    #[group(required = true, multiple = false)]
    Schema {
        /// Which format
        #[arg(value_enum)]
        format: Option<Document>,
        /// The folder, which gets FORMAT.json for each format
        #[arg(long, value_name = "DIR")]
        into: Option<PathBuf>,
    },
    /// Print a shell's completion script
    Completions {
        /// Which shell
        #[arg(value_enum)]
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for each command into a folder
    Man {
        /// The folder, such as ~/.local/share/man/man1
        #[arg(long, value_name = "DIR")]
        into: Option<PathBuf>,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Document {
    Situation,
    Case,
    Advice,
    Config,
    Weights,
    Taxonomy,
}

impl Document {
    fn schema(self) -> Schema {
        match self {
            Self::Situation => schema_for!(Situation),
            Self::Case => schema_for!(Case),
            Self::Advice => schema_for!(Advice),
            Self::Config => schema_for!(Config),
            Self::Weights => Weights::file_schema(),
            Self::Taxonomy => Taxonomies::file_schema(),
        }
    }
}

pub fn run(command: &Command) -> anyhow::Result<()> {
    match command {
        Command::Schema { into: Some(folder), .. } => fill(folder, || {
            Document::value_variants().iter().try_for_each(|format| {
                write_json(&mut File::create(folder.join(format!("{format}.json")))?, &format.schema())
            })
        }),
        Command::Schema { format, .. } => print(|out| write_json(out, &format.map(Document::schema))),
        Command::Completions { shell } => print(|out| {
            clap_complete::generate(*shell, &mut Cli::command(), "cbr", out);
            Ok(())
        }),
        Command::Man { into: Some(folder) } => fill(folder, || clap_mangen::generate_to(Cli::command(), folder)),
        Command::Man { into: None } => {
            print(|out| clap_mangen::Man::new(Cli::command().disable_help_subcommand(true)).render(out))
        }
    }
}

/// The completion generator panics on a closed pipe, so the text is made in memory first.
fn print(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut text = Vec::new();
    write(&mut text)?;
    with_raw_stdout(|out| Ok(out.write_all(&text)?))
}

fn fill(folder: &Path, write: impl FnOnce() -> io::Result<()>) -> anyhow::Result<()> {
    fs::create_dir_all(folder).and_then(|()| write()).with_context(|| format!("cannot write into {}", folder.display()))
}
