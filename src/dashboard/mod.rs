//! The terminal dashboard.
//!
//! One thread draws, and waits for nothing but its next event. Keys become actions that change the
//! `app`. The app says which data it wants, the `loader` fetches that on another thread into the
//! `snapshot`, and the `views` draw each frame from the app alone.

mod app;
mod browser;
mod demo;
mod keys;
mod loader;
mod query;
mod roster;
mod screen;
mod snapshot;
#[cfg(test)]
mod tests;
mod theme;
mod trial;
mod views;
mod widgets;
mod words;

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use jiff::Timestamp;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use self::app::{App, Effect};
use self::loader::{Loader, Request, Wanted};
pub use self::screen::require_terminal;
use self::screen::{Panics, Screen};
pub use self::snapshot::{Knowledge, Mode};
use self::snapshot::{Snapshot, Update};
use crate::advisory::{self, Advisory};

/// How often an idle dashboard draws, so that ages keep counting.
const TICK: Duration = Duration::from_secs(1);

/// Why the dashboard could not open, or had to close.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is nobody to draw for.
    #[error(
        "`cbr dashboard` needs an interactive terminal, and {0}; `cbr watch` and `cbr cases list` write plain text"
    )]
    NoTerminal(&'static str),
    /// The terminal failed.
    #[error("cannot use the terminal")]
    Terminal(#[from] io::Error),
    /// The loop beside the dashboard failed.
    #[error(transparent)]
    Feed(#[from] advisory::Error),
    /// A thread panicked.
    #[error("the dashboard crashed, which is a bug in cbr: {0}")]
    Crashed(String),
}

/// A thread whose failure closes the dashboard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Worker {
    Input,
    Loader,
    Feed,
}

/// What the drawing thread waits for.
enum Event {
    Input(crossterm::event::Event),
    Update(Box<Update>),
    /// A signal asks for the end, or the terminal has gone.
    Quit,
    Ended(Worker, Result<(), Error>),
}

/// Lets other threads speak to the dashboard.
#[derive(Clone)]
pub struct Herald(Sender<Event>);

impl Herald {
    /// Shows `message` above the keys.
    pub fn announce(&self, message: impl Into<String>) {
        self.update(Update::Notice(message.into()));
    }

    fn update(&self, update: Update) {
        // Nobody listens once the dashboard has closed.
        let _ = self.0.send(Event::Update(Box::new(update)));
    }

    fn spawn(&self, worker: Worker, work: impl FnOnce() -> advisory::Result<()> + Send + 'static) {
        let events = self.0.clone();
        thread::spawn(move || events.send(Event::Ended(worker, Panics::catch(|| Ok(work()?)))).is_ok());
    }
}

/// A loop that writes into the store while the dashboard is open.
struct Feed {
    work: Box<dyn FnOnce() -> advisory::Result<()> + Send>,
    /// Absent where there is nothing to save, and so no need to wait.
    stop: Option<Box<dyn FnOnce()>>,
}

/// A dashboard that has not taken the terminal yet.
pub struct Dashboard {
    advisory: Arc<Mutex<Advisory>>,
    snapshot: Snapshot,
    feed: Option<Feed>,
    herald: Herald,
    events: Receiver<Event>,
    requests: (Sender<Request>, Receiver<Request>),
}

impl Dashboard {
    /// A dashboard on the store of `advisory`, which it holds only while it reads.
    pub fn new(advisory: Advisory, knowledge: Knowledge, mode: Mode) -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            advisory: Arc::new(Mutex::new(advisory)),
            snapshot: Snapshot::new(mode, knowledge, Timestamp::now()),
            feed: None,
            herald: Herald(sender),
            events,
            requests: mpsc::channel(),
        }
    }

    /// A dashboard on a simulated fleet, from which `advisory` learns. It should be in memory.
    pub fn demo(advisory: Advisory, knowledge: Knowledge) -> Self {
        let mut dashboard = Self::new(advisory, knowledge, Mode::Demo);
        let (advisory, loader, herald) =
            (Arc::clone(&dashboard.advisory), dashboard.requests.0.clone(), dashboard.herald());
        let work = move || {
            demo::run(&advisory, || {
                let (reply, shown) = mpsc::channel();
                loader.send(Request::Reload(reply)).is_ok() && shown.recv().is_ok()
            })?;
            herald.announce("The simulated week is over. Start the demo again to see it move.");
            Ok(())
        };
        dashboard.feed = Some(Feed { work: Box::new(work), stop: None });
        dashboard
    }

    /// Runs `work` while the dashboard is open. Closing calls `stop`, and waits for it to end.
    pub fn beside(
        self,
        work: impl FnOnce() -> advisory::Result<()> + Send + 'static,
        stop: impl FnOnce() + 'static,
    ) -> Self {
        Self { feed: Some(Feed { work: Box::new(work), stop: Some(Box::new(stop)) }), ..self }
    }

    /// A way to show messages.
    pub fn herald(&self) -> Herald {
        self.herald.clone()
    }

    /// Takes the terminal until the user quits, and gives it back as it was however that ends.
    pub fn run(self) -> Result<(), Error> {
        let Self { advisory, snapshot, feed, herald, events, requests: (loader, inbox) } = self;
        require_terminal()?;
        forward_signals(&herald)?;
        let panics = Panics::hold_back();
        let (updates, knowledge) = (herald.clone(), snapshot.knowledge.clone());
        herald.spawn(Worker::Loader, move || {
            Loader::new(advisory, knowledge, updates).serve(&inbox);
            Ok(())
        });
        let stop = feed.and_then(|Feed { work, stop }| {
            herald.spawn(Worker::Feed, work);
            stop
        });
        let mut session = Session { app: App::new(snapshot), events, loader, ended: Vec::new() };
        let shown = Panics::catch(|| {
            let mut screen = Screen::open()?;
            forward_input(&herald);
            session.show(&mut screen)
        });
        let closed = session.close(stop);
        drop(panics);
        shown.and(closed)
    }
}

fn forward_signals(Herald(events): &Herald) -> io::Result<()> {
    let (mut signals, events) = (Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?, events.clone());
    thread::spawn(move || signals.forever().try_for_each(|_| events.send(Event::Quit)).is_ok());
    Ok(())
}

fn forward_input(herald: &Herald) {
    let events = herald.0.clone();
    herald.spawn(Worker::Input, move || {
        while let Ok(input) = crossterm::event::read() {
            if keys::matters(&input) && events.send(Event::Input(input)).is_err() {
                break;
            }
        }
        let _ = events.send(Event::Quit);
        Ok(())
    });
}

/// The drawing thread's side of an open dashboard.
struct Session {
    app: App,
    events: Receiver<Event>,
    loader: Sender<Request>,
    ended: Vec<Worker>,
}

impl Session {
    fn show(&mut self, screen: &mut Screen) -> Result<(), Error> {
        let mut asked = Wanted::default();
        loop {
            self.app.tick(Timestamp::now(), screen.height()?);
            screen.draw(&self.app)?;
            let wanted = self.app.wanted();
            if wanted != asked {
                asked = wanted.clone();
                self.ask(Request::Want(wanted));
            }
            // All that has piled up is answered by one frame.
            let mut next = self.events.recv_timeout(TICK).ok();
            while let Some(event) = next {
                if !self.handle(event)? {
                    return Ok(());
                }
                next = self.events.try_recv().ok();
            }
        }
    }

    /// False once the dashboard should close.
    fn handle(&mut self, event: Event) -> Result<bool, Error> {
        match event {
            Event::Input(input) => match keys::action(input, &self.app.overlay).and_then(|action| self.app.act(action))
            {
                Some(Effect::Quit) => return Ok(false),
                Some(Effect::Forget(id)) => self.ask(Request::Forget(id)),
                None => {}
            },
            Event::Update(update) => self.app.absorb(*update),
            Event::Quit => return Ok(false),
            Event::Ended(worker, result) => {
                self.ended.push(worker);
                result?;
            }
        }
        Ok(true)
    }

    fn ask(&self, request: Request) {
        // A loader that has ended says so itself.
        let _ = self.loader.send(request);
    }

    /// Lets the feed save and a confirmed `forget` finish. A signal ends the wait.
    fn close(mut self, stop_feed: Option<Box<dyn FnOnce()>>) -> Result<(), Error> {
        self.ask(Request::Stop);
        let is_feeding = stop_feed.map(|stop| stop()).is_some();
        // A loader that only reads may be waiting for a store that another command holds.
        let patience = Instant::now() + TICK / 2;
        loop {
            let is_running = |worker| !self.ended.contains(&worker);
            let is_writing = self.app.data.forgetting > 0 && is_running(Worker::Loader);
            let event = match is_writing || is_feeding && is_running(Worker::Feed) {
                true => self.events.recv().ok(),
                false if is_running(Worker::Loader) => {
                    self.events.recv_timeout(patience.saturating_duration_since(Instant::now())).ok()
                }
                false => None,
            };
            match event {
                None | Some(Event::Quit) => return Ok(()),
                Some(Event::Input(_)) => {}
                Some(event) => drop(self.handle(event)?),
            }
        }
    }
}
