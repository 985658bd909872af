//! `cbr watch --source stdin`: one situation on each line in, one advice on each line out.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::thread;

use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::output::{self, Stdout};
use super::{Context, advice_text};
use crate::advice::Advice;
use crate::advisory::{self, Advisory};
use crate::input::{InputError, Lines, name_of, parse_json_line};
use crate::settings::Config;
use crate::situation::Situation;
use crate::text::printable;

const STDIN: &str = "-";

/// How many parsed lines may wait for the advisor.
const READ_AHEAD: usize = 64;

enum Event {
    Line(usize, Box<Situation>),
    /// A bad line, or with no line number a failure to read at all.
    Fault(InputError),
    /// The end of the input, or a signal.
    Stop,
}

/// What stands in the output in place of a line's advice.
#[derive(Serialize)]
struct ErrorLine {
    error: String,
    line: usize,
}

pub fn run(context: &Context) -> anyhow::Result<()> {
    let as_json = context.format.is_json()?;
    let mut advisory = context.advisory()?;
    if !advisory.serve()? {
        output::tell("Another `cbr watch` owns this store, and advises with its settings for as long as it runs.");
    }
    let (sender, events) = mpsc::sync_channel(READ_AHEAD);
    let is_stopping = stop_on_signal(sender.clone())?;
    let (lines, config) = (Lines::open(Path::new(STDIN))?, context.config.clone());
    thread::spawn(move || read(lines, &config, &sender));

    let advise_all = |out: &mut Stdout| {
        while let Some(event) = next_event(&events, out)?.filter(|_| !is_stopping.load(Ordering::Relaxed)) {
            match answer(&mut advisory, event)? {
                None => break,
                Some(Ok(advice)) if as_json => output::write_json_line(out, &advice)?,
                Some(Ok(advice)) => advice_text::write_line(out, &advice)?,
                Some(Err(line)) if as_json => output::write_json_line(out, &line)?,
                Some(Err(line)) => writeln!(out, "error: {}", printable(&line.error))?,
            }
        }
        Ok(())
    };
    let advised = if as_json { output::with_raw_stdout(advise_all) } else { output::with_stdout(advise_all) };
    // A failed save matters more than a closed pipe, which counts as success.
    advisory.save()?;
    advised
}

/// Flushes before it waits, so advice goes out at once, yet a replay is not one write for each line.
fn next_event(events: &Receiver<Event>, out: &mut Stdout) -> anyhow::Result<Option<Event>> {
    match events.try_recv() {
        Err(TryRecvError::Empty) => {
            out.flush()?;
            Ok(events.recv().ok())
        }
        ready => Ok(ready.ok()),
    }
}

fn answer(advisory: &mut Advisory, event: Event) -> anyhow::Result<Option<Result<Advice, ErrorLine>>> {
    let fault = match event {
        Event::Stop => return Ok(None),
        Event::Fault(fault) => fault,
        Event::Line(number, situation) => match advisory.step(&situation) {
            Err(advisory::Error::Time(error)) => {
                InputError::new(name_of(Path::new(STDIN)), error).at_line(number).in_field("time")
            }
            advice => return Ok(Some(Ok(advice?))),
        },
    };
    match fault.line {
        Some(line) => Ok(Some(Err(ErrorLine { error: fault.to_string(), line }))),
        None => Err(fault.into()),
    }
}

/// The first signal lets the loop save and end; a second one ends the process at once.
fn stop_on_signal(sender: SyncSender<Event>) -> std::io::Result<Arc<AtomicBool>> {
    let is_stopping = Arc::new(AtomicBool::new(false));
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_stopping))?;
        signal_hook::flag::register(signal, Arc::clone(&is_stopping))?;
    }
    thread::spawn(move || signals.forever().next().map(|_| sender.send(Event::Stop)).is_some());
    Ok(is_stopping)
}

fn read(mut lines: Lines, config: &Config, sender: &SyncSender<Event>) {
    let mut text = Vec::new();
    loop {
        text.clear();
        let event = match lines.read_into(&mut text) {
            Ok(None) => Event::Stop,
            Ok(Some(number)) => parse_json_line(lines.name(), number, &text)
                .map_or_else(Event::Fault, |situation| Event::Line(number, configured(config, situation))),
            Err(fault) => Event::Fault(fault),
        };
        let is_last = matches!(event, Event::Stop);
        if sender.send(event).is_err() || is_last {
            return;
        }
    }
}

fn configured(config: &Config, mut situation: Situation) -> Box<Situation> {
    config.complete(&mut situation);
    Box::new(situation)
}
