//! The advisor joined to a case base: the one interface of every command.
//!
//! Sled admits one process. An [`Advisory`] therefore opens the store when its turn comes, or
//! sends its requests to the running `watch` that owns it. Callers cannot tell which.

mod channel;
mod engine;
mod prune;
mod requests;
mod starter;
mod transfer;
mod upkeep;
mod wire;

use std::path::Path;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use starter::starter_cases;
pub use transfer::{read_cases, to_json_lines};
pub use upkeep::{Forget, Imported, Learnt, Mined, Pruned, Pruning};

use self::channel::{Client, Server};
use self::engine::Engine;
use crate::advice::Advice;
use crate::advisor::{Advisor, Memory, TimeError};
use crate::similarity::{Precedent, Weights};
use crate::situation::{Situation, WorkloadId};
use crate::store::{self, Batch, Folder, Store};
use crate::taxonomy::Taxonomies;

/// How often a waiting process looks again. It cannot block on the lock: the holder may start to serve.
const RETRY_EVERY: Duration = Duration::from_millis(4);

/// The result of a request.
pub type Result<T> = std::result::Result<T, Error>;

/// A request failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The situation does not continue its workload's timeline. Nothing has changed.
    #[error(transparent)]
    Time(
        #[from]
        #[serde(with = "wire::TimeErrorForm")]
        TimeError,
    ),
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// No stored case has this id.
    #[error("no stored case has the id {0:?}; `cbr cases list` shows the ids")]
    NoSuchCase(String),
    /// The owner of the store speaks another version of the requests.
    #[error("the running `cbr watch` is another release than this command ({0}); restart it")]
    Mismatch(String),
}

/// How precedents are found.
#[derive(Debug, Clone)]
pub struct Retrieval {
    /// The weights of osim.
    pub weights: Weights,
    /// The trees of node and container types.
    pub taxonomies: Taxonomies,
    /// Whether the starter cases take part.
    pub starter: bool,
}

impl Default for Retrieval {
    fn default() -> Self {
        Self { weights: Weights::default(), taxonomies: Taxonomies::default(), starter: true }
    }
}

/// Whether a request is worth creating a store for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// Where requests go.
enum Link {
    Own(Box<Engine>),
    /// There is no store yet, so an empty one in memory answers.
    Absent(Box<Engine>),
    Serving(Server),
    Remote(Client),
}

/// An advisor with a case base. It keeps the store from its first request until it is released or dropped.
pub struct Advisory {
    advisor: Advisor,
    retrieval: Retrieval,
    /// None for a case base in memory.
    folder: Option<Folder>,
    serves: bool,
    link: Option<Link>,
}

impl Advisory {
    /// An advisory on an empty case base that uses no files.
    pub fn in_memory(advisor: Advisor, retrieval: Retrieval) -> Self {
        Self { advisor, retrieval, folder: None, serves: false, link: None }
    }

    /// An advisory on the store in `dir`, which the first change creates.
    pub fn at(dir: &Path, advisor: Advisor, retrieval: Retrieval) -> Self {
        Self { folder: Some(Folder::new(dir)), ..Self::in_memory(advisor, retrieval) }
    }

    /// Its advisor.
    pub fn advisor(&self) -> &Advisor {
        &self.advisor
    }

    /// An empty batch for [`Self::import`].
    pub fn batch(&self) -> Batch {
        Batch::new(self.retrieval.taxonomies.clone())
    }

    /// Answers at once, and learns nothing.
    pub fn advise(&mut self, situation: &Situation) -> Result<Advice> {
        if self.retrieval.starter && self.folder.is_some() && self.link.is_none() {
            starter::prepare_meanwhile(&self.retrieval.taxonomies);
        }
        let precedents = self.nearest(situation, self.advisor.precedents_wanted())?;
        let memory = self.memory(&situation.workload_id())?;
        Ok(self.advisor.advise(&memory, situation, &precedents))
    }

    /// The `count` cases nearest to `situation`, nearest first.
    pub fn nearest(&mut self, situation: &Situation, count: usize) -> Result<Vec<Precedent>> {
        let weights = self.retrieval.weights;
        self.nearest_by(situation, &weights, count)
    }

    /// Like [`Self::nearest`], under other weights.
    pub fn nearest_by(&mut self, situation: &Situation, weights: &Weights, count: usize) -> Result<Vec<Precedent>> {
        let found = self.find_nearest(situation, weights, self.retrieval.starter, count)?;
        Ok(found.into_iter().map(|found| found.0).collect())
    }

    /// A number that changes whenever a change reaches the disk. Asking for it does not open the store.
    pub fn revision(&self) -> u64 {
        self.folder.as_ref().map_or(0, Folder::revision)
    }

    /// Whether a loop owns the store and answers for it.
    pub fn is_served(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| matches!(Client::connect(folder), Ok(Some(_))))
    }

    /// What has been learnt about `workload`; an empty memory if nothing.
    pub fn memory(&mut self, workload: &WorkloadId) -> Result<Memory> {
        Ok(self.find_memory(workload)?.0)
    }

    /// Owns the store from now on, answers other commands and saves in the background. Where another
    /// loop owns it already, that one takes this one's turns until it ends; the result says which.
    pub fn serve(&mut self) -> Result<bool> {
        self.release();
        self.serves = true;
        Ok(!matches!(self.link(Access::Write)?, Link::Remote(_)))
    }

    /// Lets other commands have the store until the next request.
    pub fn release(&mut self) {
        if self.folder.is_some() && !self.serves {
            self.link = None;
        }
    }

    fn link(&mut self, access: Access) -> Result<&mut Link> {
        let link = match self.link.take() {
            None | Some(Link::Absent(_)) => self.connect(access)?,
            Some(link) => link,
        };
        Ok(self.link.insert(link))
    }

    fn connect(&self, access: Access) -> Result<Link> {
        let engine = |store| Engine::new(store, self.advisor.clone(), self.retrieval.clone());
        let taxonomies = self.retrieval.taxonomies.clone();
        let Some(folder) = &self.folder else { return Ok(Link::Own(engine(Store::in_memory(taxonomies)).into())) };
        if !folder.has_store()? && access == Access::Read {
            return Ok(Link::Absent(engine(Store::in_memory(taxonomies)).into()));
        }
        loop {
            if let Some(lock) = folder.try_lock()? {
                let engine = engine(Store::open(lock, taxonomies)?);
                return Ok(if self.serves {
                    Link::Serving(Server::start(engine, folder)?)
                } else {
                    Link::Own(engine.into())
                });
            }
            if let Some(client) = Client::connect(folder)? {
                return Ok(Link::Remote(client));
            }
            thread::sleep(RETRY_EVERY);
        }
    }
}
