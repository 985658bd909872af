//! Commands that describe `cbr` itself: schemas, shell completions and the man page.

use std::io::Write;

use clap::CommandFactory;
use schemars::schema_for;

use super::Cli;
use super::output::{with_raw_stdout, write_json};
use crate::advice::Advice;
use crate::case::Case;
use crate::situation::Situation;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the JSON Schema of a format
    Schema {
        #[arg(value_enum)]
        format: Document,
    },
    /// Print a shell's completion script
    Completions {
        #[arg(value_enum)]
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for each command into a folder
    Man {
        /// The folder, such as ~/.local/share/man/man1
        #[arg(long, value_name = "DIR")]
        into: Option<std::path::PathBuf>,
    },
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Document {
    Situation,
    Case,
    Advice,
}

pub fn run(command: &Command) -> anyhow::Result<()> {
    with_raw_stdout(|out| {
        match command {
            Command::Schema { format: Document::Situation } => write_json(out, &schema_for!(Situation))?,
            Command::Schema { format: Document::Case } => write_json(out, &schema_for!(Case))?,
            Command::Schema { format: Document::Advice } => write_json(out, &schema_for!(Advice))?,
            Command::Completions { shell } => {
                // The generator panics on a closed pipe, so it writes to memory first.
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Cli::command(), "cbr", &mut script);
                out.write_all(&script)?;
            }
            Command::Man { into: None } => clap_mangen::Man::new(Cli::command()).render(out)?,
            Command::Man { into: Some(folder) } => std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
                .map_err(|error| anyhow::anyhow!("cannot write man pages into {}: {error}", folder.display()))?,
        }
        Ok(())
    })
}
