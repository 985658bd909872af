//! Taking the terminal, and giving it back.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use super::app::App;
use super::{Error, theme, views};

/// Fails unless a person can see the dashboard and type at it.
pub fn require_terminal() -> Result<(), Error> {
    let lacks = [
        (!io::stdout().is_terminal(), "standard output is not one"),
        (!io::stdin().is_terminal(), "standard input is not one"),
        (std::env::var_os("TERM").is_some_and(|name| name == "dumb"), "TERM is dumb"),
    ];
    lacks.into_iter().find(|(lacking, _)| *lacking).map_or(Ok(()), |(_, why)| Err(Error::NoTerminal(why)))
}

/// The terminal in raw mode on its alternate screen, until this is dropped.
pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_colour: bool,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        // A frame that goes out in one write does not flicker.
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 18, io::stdout())))?;
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let mut screen = Self { terminal, has_colour };
        enable_raw_mode()?;
        execute!(screen.terminal.backend_mut(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)?;
        Ok(screen)
    }

    pub fn height(&self) -> io::Result<u16> {
        Ok(self.terminal.size()?.height)
    }

    pub fn draw(&mut self, app: &App) -> io::Result<()> {
        self.terminal.draw(|frame| {
            views::draw(app, frame.buffer_mut());
            if !self.has_colour {
                theme::remove_colour(frame.buffer_mut());
            }
        })?;
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // These fail only where the terminal has gone.
        let out = self.terminal.backend_mut();
        let _ = execute!(out, DisableBracketedPaste, DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// The reports of panics, while they are held back.
static REPORTS: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Holds back the reports of panics, which would vanish with the alternate screen.
///
/// The hook does not restore the terminal itself: the store survives some panics, and another
/// thread may be drawing. A panic that ends a thread closes the dashboard in the usual way.
pub struct Panics;

impl Panics {
    pub fn hold_back() -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| match (Self::reports().as_mut(), Backtrace::capture()) {
                (Some(held), trace) if trace.status() == BacktraceStatus::Captured => {
                    held.push(format!("{panic}\n{trace}"));
                }
                (Some(held), _) => held.push(panic.to_string()),
                (None, _) => report(panic),
            }));
        });
        *Self::reports() = Some(Vec::new());
        Self
    }

    /// Runs `work`, and turns its panic into an error with the reports so far.
    pub fn catch(work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        panic::catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Error::Crashed(Self::reports().as_deref().unwrap_or_default().join("\n"))))
    }

    fn reports() -> MutexGuard<'static, Option<Vec<String>>> {
        REPORTS.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Panics {
    fn drop(&mut self) {
        *Self::reports() = None;
    }
}
