//! Data goes to stdout; logs and progress go to stderr.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use anstream::AutoStream;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
}

impl Format {
    /// Chooses between the two formats that every command has.
    pub fn is_json(self) -> anyhow::Result<bool> {
        match self {
            Self::Text => Ok(false),
            Self::Json => Ok(true),
            Self::Csv | Self::Markdown => {
                anyhow::bail!("only `cbr scan` writes CSV and Markdown; use --output text or json")
            }
        }
    }
}

/// The reader of stdout has gone. It has a type of its own because a broken socket is a real failure.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ClosedPipe;

impl ClosedPipe {
    pub fn caused(error: &io::Error) -> bool {
        error.get_ref().is_some_and(<dyn std::error::Error + Send + Sync>::is::<Self>)
    }

    fn mark(error: io::Error) -> io::Error {
        if error.kind() == io::ErrorKind::BrokenPipe { io::Error::new(error.kind(), Self) } else { error }
    }
}

/// Standard output, whose broken pipe is marked as a [`ClosedPipe`].
pub struct MarkedStream(AutoStream<io::Stdout>);

impl Write for MarkedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes).map(|()| bytes.len()).map_err(ClosedPipe::mark)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(ClosedPipe::mark)
    }
}

/// Buffered standard output.
pub type Stdout = BufWriter<MarkedStream>;

/// Runs `write` on standard output and flushes. Its `anstyle` colours reach only a terminal that wants them.
pub fn with_stdout<T>(write: impl FnOnce(&mut Stdout) -> anyhow::Result<T>) -> anyhow::Result<T> {
    flushed(AutoStream::auto(io::stdout()), write)
}

/// Like [`with_stdout`] for bulk data, which has no colours to filter.
pub fn with_raw_stdout<T>(write: impl FnOnce(&mut Stdout) -> anyhow::Result<T>) -> anyhow::Result<T> {
    flushed(AutoStream::always_ansi(io::stdout()), write)
}

fn flushed<T>(
    stream: AutoStream<io::Stdout>,
    write: impl FnOnce(&mut Stdout) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let mut out = BufWriter::with_capacity(1 << 16, MarkedStream(stream));
    let result = write(&mut out)?;
    out.flush()?;
    Ok(result)
}

/// Writes one indented JSON document.
pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Writes one line of JSON Lines.
pub fn write_json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// A table without borders, in the manner of kubectl. Cells must already be printable.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// Says something on stderr. Unlike `eprintln!`, it does not panic when nobody reads that.
pub fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "{}", crate::text::printable(message));
}

/// Says on stderr what a command goes on without.
pub fn warn(message: &str) {
    tell(&format!("warning: {message}"));
}

/// A progress bar over `total` steps (a running count without one), shown only on a terminal and cleared when dropped.
pub fn progress(task: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{msg} {wide_bar} {percent}% ({eta} left)"),
        None => (ProgressBar::new_spinner(), "{spinner} {msg} {human_pos}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates above are well formed");
    bar.with_style(style).with_message(task).with_finish(ProgressFinish::AndClear)
}

/// Shows that a task with nothing to count is under way, until dropped.
pub fn spinner(task: &'static str) -> ProgressBar {
    let spinner = progress(task, None).with_style(ProgressStyle::default_spinner());
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
