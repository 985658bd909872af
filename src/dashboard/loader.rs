//! The thread that reads the store, so that drawing never waits for it.
//!
//! It holds the store only in short turns, and opens it again only for a new question or after
//! somebody has changed it.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::Herald;
use super::query::{Query, answer, read_fleet};
use super::snapshot::{Knowledge, Update};
use crate::advisory::{Advisory, Forget, Result};

/// How often it looks for a change, which costs the reading of a few bytes.
const POLL: Duration = Duration::from_secs(1);
/// After reloading it rests this many times as long, within `LONGEST_REST`, so that a large fleet costs little CPU.
const REST_PER_WORK: u32 = 200;
const LONGEST_REST: Duration = Duration::from_secs(15);
/// The store stays open this long for a next key, but never longer than `LONGEST_TURN` on end.
const LINGER: Duration = Duration::from_millis(250);
const LONGEST_TURN: Duration = Duration::from_secs(1);
/// A waiting command looks for its turn every few milliseconds.
const YIELD: Duration = Duration::from_millis(20);

/// All that the screen needs now, beside the fleet.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Wanted {
    pub queries: Vec<Query>,
    /// Changes of the store are not followed.
    pub is_paused: bool,
}

pub enum Request {
    /// Replaces what was wanted before.
    Want(Wanted),
    Forget(String),
    /// A case base in memory has changed. The reply comes once the screen is not paused.
    Reload(Sender<()>),
    Stop,
}

pub struct Loader {
    advisory: Arc<Mutex<Advisory>>,
    knowledge: Knowledge,
    herald: Herald,
    wanted: Wanted,
    /// Those of the wanted queries whose answers are up to date.
    answered: Vec<Query>,
    /// The store's revision when the fleet was last read, and whether a loop owned it.
    revision: Option<u64>,
    is_served: bool,
    must_reload: bool,
    /// Whoever waits for a pause to end.
    changer: Option<Sender<()>>,
    next_poll: Instant,
    next_reload: Instant,
    held_since: Option<Instant>,
    /// The first failure since the fleet was last read.
    fault: Option<String>,
    is_busy: bool,
}

impl Loader {
    pub fn new(advisory: Arc<Mutex<Advisory>>, knowledge: Knowledge, herald: Herald) -> Self {
        Self {
            advisory,
            knowledge,
            herald,
            wanted: Wanted::default(),
            answered: Vec::new(),
            revision: None,
            is_served: false,
            must_reload: true,
            changer: None,
            next_poll: Instant::now(),
            next_reload: Instant::now(),
            held_since: None,
            fault: None,
            is_busy: false,
        }
    }

    /// Answers until it is told to stop.
    pub fn serve(mut self, inbox: &Receiver<Request>) {
        let mut patience = Duration::ZERO;
        loop {
            match inbox.recv_timeout(patience) {
                Ok(Request::Want(wanted)) => {
                    self.answered.retain(|query| wanted.queries.contains(query));
                    self.wanted = wanted;
                }
                Ok(Request::Forget(id)) => self.forget(id),
                Ok(Request::Reload(reply)) => self.changer = Some(reply),
                Ok(Request::Stop) | Err(RecvTimeoutError::Disconnected) => return self.release(),
                // Work starts only once the inbox is empty, so that a held key asks one question and not fifty.
                Err(RecvTimeoutError::Timeout) => {
                    if !patience.is_zero() {
                        self.release();
                    }
                    patience = self.work();
                    continue;
                }
            }
            patience = Duration::ZERO;
        }
    }

    /// Does the most pressing piece of work, and says how long to wait before the next.
    fn work(&mut self) -> Duration {
        if self.held_since.is_some_and(|since| since.elapsed() > LONGEST_TURN) {
            self.release();
            std::thread::sleep(YIELD);
        }
        if Instant::now() >= self.next_poll {
            self.poll();
        }
        if let Some(changer) = self.changer.take_if(|_| !self.wanted.is_paused) {
            self.must_reload |= changer.send(()).is_ok();
        }
        if std::mem::take(&mut self.must_reload) {
            let start = Instant::now();
            self.answered.clear();
            self.fault = None;
            self.publish(|advisory, _| read_fleet(advisory));
            self.next_reload = Instant::now() + (start.elapsed() * REST_PER_WORK).min(LONGEST_REST);
        } else if let Some(query) = self.wanted.queries.iter().find(|query| !self.answered.contains(query)).cloned() {
            self.publish(|advisory, knowledge| answer(advisory, knowledge, &query));
            self.answered.push(query);
        } else {
            if std::mem::take(&mut self.is_busy) {
                self.herald.update(Update::Idle(self.fault.clone()));
            }
            return if self.held_since.is_some() { LINGER } else { POLL };
        }
        Duration::ZERO
    }

    fn poll(&mut self) {
        self.next_poll = Instant::now() + POLL;
        let (revision, is_served) = {
            let advisory = lock(&self.advisory);
            (advisory.revision(), advisory.is_served())
        };
        if std::mem::replace(&mut self.is_served, is_served) != is_served {
            self.herald.update(Update::Served(is_served));
        }
        let is_due = !self.wanted.is_paused && Instant::now() >= self.next_reload;
        if is_due && self.revision != Some(revision) {
            (self.revision, self.must_reload) = (Some(revision), true);
        }
    }

    fn publish(&mut self, read: impl FnOnce(&mut Advisory, &Knowledge) -> Result<Update>) {
        if !std::mem::replace(&mut self.is_busy, true) {
            self.herald.update(Update::Busy);
        }
        let read = read(&mut lock(&self.advisory), &self.knowledge);
        self.held_since.get_or_insert_with(Instant::now);
        if let Err(fault) = read.map(|update| self.herald.update(update)) {
            // All is read again at the next poll, since the cause may have passed.
            self.revision = None;
            self.fault.get_or_insert(fault.to_string());
        }
    }

    fn forget(&mut self, id: String) {
        self.publish(|advisory, _| {
            let done = format!("Forgot {id}.");
            let forgotten = advisory.forget(Forget::Cases(vec![id]));
            Ok(Update::Forgot(forgotten.map_or_else(|error| format!("Nothing was forgotten: {error}"), |_| done)))
        });
        self.answered.clear();
    }

    fn release(&mut self) {
        if self.held_since.take().is_some() {
            lock(&self.advisory).release();
        }
    }
}

pub fn lock(advisory: &Mutex<Advisory>) -> MutexGuard<'_, Advisory> {
    advisory.lock().expect("another thread panicked in the advisor")
}
