//! The advisory loop beside a live cluster: each interval it observes, advises and learns.

mod board;
mod gauges;
mod http;
mod news;

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

pub use board::{Board, Posted};
pub use http::{routes, serve};

use self::news::News;
use crate::advisory::{self, Advisory};
use crate::cluster::{Observed, Round, Source};
use crate::text::printable;

/// What the loop waits for.
enum Event {
    /// A round is complete, and the source is free again.
    Observed(Box<dyn Source>, Round),
    Hurry,
    Stop,
}

/// Steers the loop from another thread.
#[derive(Debug, Clone)]
pub struct Control(Sender<Event>);

impl Control {
    /// Starts the next round at once, or as soon as the present one ends.
    pub fn hurry(&self) {
        let _ = self.0.send(Event::Hurry);
    }

    /// Ends the loop. It saves what it has learnt, and does not wait for a slow source.
    pub fn stop(&self) {
        let _ = self.0.send(Event::Stop);
    }
}

/// The loop.
pub struct Watch {
    advisory: Advisory,
    interval: Duration,
    board: Board,
    control: Control,
    events: Receiver<Event>,
    news: News,
}

impl Watch {
    /// A loop that starts a round every `interval`.
    pub fn new(advisory: Advisory, interval: Duration) -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            advisory,
            interval,
            board: Board::new(interval),
            control: Control(sender),
            events,
            news: News::default(),
        }
    }

    /// Where the latest advice is posted.
    pub fn board(&self) -> Board {
        self.board.clone()
    }

    /// Stops or hurries the loop.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Runs until it is stopped, handing each round's advice to `report`.
    pub fn run<E: From<advisory::Error>>(
        mut self,
        mut source: Box<dyn Source>,
        mut report: impl FnMut(&[Posted]) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            let mut due = Instant::now() + self.interval;
            let Some((returned, round)) = self.observe(source, &mut due) else { break };
            source = returned;
            self.news.tell(&round);
            let mut posted = Vec::with_capacity(round.workloads.len());
            for observed in &round.workloads {
                posted.extend(self.decide(observed)?);
            }
            report(&posted)?;
            self.board.post(posted, round.blind);
            if !self.rest(due) {
                break;
            }
        }
        Ok(self.advisory.save()?)
    }

    /// Lets the source work on a thread of its own, so that a stop need not wait for it. `None` if stopped.
    fn observe(&self, mut source: Box<dyn Source>, due: &mut Instant) -> Option<(Box<dyn Source>, Round)> {
        let done = self.control.0.clone();
        let observer = std::thread::spawn(move || {
            let round = source.round();
            let _ = done.send(Event::Observed(source, round));
        });
        loop {
            let ended = observer.is_finished();
            match self.events.recv_timeout(Duration::from_secs(1)) {
                Ok(Event::Observed(source, round)) => return Some((source, round)),
                Ok(Event::Hurry) => *due = Instant::now(),
                Ok(Event::Stop) => return None,
                Err(_) => assert!(!ended, "the source has panicked"),
            }
        }
    }

    /// Advises on one workload and learns from it.
    fn decide(&mut self, observed: &Observed) -> Result<Option<Posted>, advisory::Error> {
        let situation = &observed.situation;
        match self.advisory.step(situation) {
            Ok(advice) => Ok(Some(Posted::new(situation, advice))),
            // The clock was set back. The workload has no advice until it has caught up.
            Err(advisory::Error::Time(error)) => {
                tracing::warn!("{}: {error}", printable(&situation.workload));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Waits until `due`, or until it is hurried. False if stopped.
    fn rest(&self, due: Instant) -> bool {
        !matches!(self.events.recv_timeout(due.saturating_duration_since(Instant::now())), Ok(Event::Stop))
    }
}
