//! `cbr cases import` and `export`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::selection::FilterArgs;
use crate::advisory::{Advisory, Imported, read_cases, to_json_lines};
use crate::cli::{Context, output};
use crate::store::{self, Batch, Filter, Folder};
use crate::text::counted;

/// A reader slower than this, such as a pager, must not keep other commands out of the store.
const SLOW_READER: Duration = Duration::from_millis(250);

#[derive(Debug, clap::Args)]
pub struct ImportArgs {
    /// Files with one case on each line; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct ExportArgs {
    #[command(flatten)]
    filter: FilterArgs,
    /// Search the files of a damaged store for intact cases, and change nothing
    #[arg(long)]
    salvage: bool,
}

pub fn import(context: &Context, args: &ImportArgs) -> anyhow::Result<()> {
    let mut advisory = context.advisory()?;
    let sizes =
        args.files.iter().map(|file| file.metadata().ok().filter(std::fs::Metadata::is_file).map(|file| file.len()));
    let bar = output::progress("Reading", sizes.sum());
    let mut batch = advisory.batch();
    for file in &args.files {
        read_cases(file, &mut batch, |bytes| bar.inc(bytes))?;
    }
    bar.set_message("Storing");
    let imported = advisory.import(batch)?;
    drop((advisory, bar));
    context.print(&imported, |out, Imported { added, known }| {
        write!(out, "Imported {}", counted(*added, "case"))?;
        if *known > 0 {
            write!(out, "; skipped {known} whose id was already stored")?;
        }
        writeln!(out, ".")
    })
}

pub fn export(context: &Context, args: &ExportArgs) -> anyhow::Result<()> {
    let filter = args.filter.filter()?;
    if args.salvage {
        return salvage(&super::existing_store(context)?, &filter);
    }
    let advisory = context.advisory()?;
    let (to_writer, batches) = mpsc::channel();
    let (to_fetcher, written) = mpsc::channel();
    let fetcher = thread::spawn(move || fetch(advisory, &to_writer, &written));
    let result = write_batches(batches.into_iter().inspect(move |_| to_fetcher.send(()).unwrap_or(())), &filter);
    result.and(fetcher.join().expect("the fetcher does not panic"))
}

/// Sends the store's cases, staying one batch ahead of the writer.
fn fetch(
    mut advisory: Advisory,
    to_writer: &mpsc::Sender<store::Result<Batch>>,
    taken: &mpsc::Receiver<()>,
) -> anyhow::Result<()> {
    let mut cursor = Some(0);
    while let Some(start) = cursor {
        let (batch, next) = advisory.export(start)?;
        cursor = next;
        if to_writer.send(Ok(batch)).is_err() {
            break;
        }
        if taken.recv_timeout(SLOW_READER) == Err(RecvTimeoutError::Timeout) {
            advisory.release();
            let _ = taken.recv();
        }
    }
    Ok(())
}

/// Prints the cases that pass `filter`, and says how many were looked at.
fn write_batches(batches: impl Iterator<Item = store::Result<Batch>>, filter: &Filter) -> anyhow::Result<u64> {
    let bar = output::progress("Exporting", None);
    if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }
    output::with_raw_stdout(|out| {
        for batch in batches {
            let batch = batch?;
            to_json_lines(&batch, filter)?.iter().try_for_each(|text| out.write_all(text))?;
            bar.inc(batch.len() as u64);
        }
        Ok(bar.position())
    })
}

fn salvage(folder: &Folder, filter: &Filter) -> anyhow::Result<()> {
    let found = write_batches(store::salvage(folder)?, filter)?;
    output::tell(&format!("Found {}.", counted(found, "intact case")));
    Ok(())
}
