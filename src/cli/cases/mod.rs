//! `cbr cases`.

mod browse;
mod remove;
mod selection;
mod transfer;

use super::Context;
use crate::store::{self, Folder};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List stored cases, newest first
    List(browse::ListArgs),
    /// Print one case in full
    Show {
        /// The id that `cases list` or advice gave
        id: String,
    },
    /// Add cases from JSON Lines: all of them, or none if one is bad
    Import(transfer::ImportArgs),
    /// Write cases as JSON Lines
    Export(transfer::ExportArgs),
    /// Remove cases, and what was learnt from them, for good
    Forget(remove::ForgetArgs),
    /// Drop redundant cases, keeping the rare and the failed
    Prune(remove::PruneArgs),
    /// Count the cases of each workload
    Stats,
    /// Check every record of the store
    Verify,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    // A format that cannot be printed is refused before anything changes.
    context.format.is_json()?;
    match &args.command {
        Command::List(args) => browse::list(context, args),
        Command::Show { id } => browse::show(context, id),
        Command::Import(args) => transfer::import(context, args),
        Command::Export(args) => transfer::export(context, args),
        Command::Forget(args) => remove::forget(context, args),
        Command::Prune(args) => remove::prune(context, args),
        Command::Stats => browse::stats(context),
        Command::Verify => browse::verify(context),
    }
}

/// The store's folder, for the commands to which a mistyped path would otherwise look like success.
fn existing_store(context: &Context) -> anyhow::Result<Folder> {
    let folder = Folder::new(&context.store_dir()?);
    match folder.has_store() {
        Ok(true) | Err(store::Error::Damaged(_)) => Ok(folder),
        Ok(false) => anyhow::bail!("there is no store in {}", folder.path().display()),
        Err(error) => Err(error.into()),
    }
}

/// A workload as a table shows it.
fn workload_label(name: &str, cluster: &str) -> String {
    let workload = crate::situation::WorkloadId { cluster: cluster.to_owned(), name: name.to_owned() };
    crate::text::printable(&workload.to_string()).into_owned()
}
