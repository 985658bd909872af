//! Everything that can be asked of a store, once: each entry becomes a method of [`Advisory`], and
//! the answer that an owner gives to it on the channel.

use std::sync::Arc;

use serde::de::Error as _;

use super::engine::Engine;
use super::wire::{Carried, Found};
use super::{Access, Advisory, Forget, Imported, Learnt, Link, Mined, Pruned, Pruning, Result};
use crate::advice::Advice;
use crate::case::Case;
use crate::similarity::Weights;
use crate::situation::{Situation, WorkloadId};
use crate::store::{Batch, CaseKey, Latest, Listing, LogEntry, Page, Stats, Verdict};

/// Borrowed arguments come before the semicolon, owned ones after it.
macro_rules! requests {
    ($(
        $(#[$doc:meta])*
        $access:ident: $visibility:vis fn $name:ident($($lent:ident: &$Lent:ty),*; $($given:ident: $Given:ty),*) -> $Reply:ty;
    )+) => {
        impl Advisory {$(
            $(#[$doc])*
            $visibility fn $name(&mut self, $($lent: &$Lent,)* $($given: $Given),*) -> Result<$Reply> {
                loop {
                    match self.link(Access::$access)? {
                        Link::Own(engine) | Link::Absent(engine) => return engine.$name($($lent,)* $($given),*),
                        Link::Serving(server) => return server.run(|engine| engine.$name($($lent,)* $($given),*)),
                        Link::Remote(client) => match client.call(stringify!($name), &($($lent,)* $(&$given,)*)) {
                            Some(reply) => return reply,
                            // The owner has gone. Every request is safe to repeat with the next one.
                            None => self.link = None,
                        },
                    }
                }
            }
        )+}

        /// Runs the request that came through the channel as `name`, and gives the reply.
        pub(super) fn answer(engine: &mut Engine, name: &str, arguments: String) -> serde_json::Result<Vec<u8>> {
            match name {
                $(stringify!($name) => {
                    let ($($lent,)* $($given,)*): ($(<$Lent as ToOwned>::Owned,)* $($Given,)*) =
                        serde_json::from_str(&arguments)?;
                    drop(arguments);
                    serde_json::to_vec(&engine.$name($(&$lent,)* $($given),*))
                })+
                _ => Err(serde_json::Error::custom(format_args!("it knows no request `{name}`"))),
            }
        }
    };
}

requests! {
    /// One turn of the loop: learns from `situation`, advises, and keeps the cases that have settled.
    Write: pub fn step(situation: &Situation;) -> Advice;
    /// Replaces the advice last logged for its workload, as when another policy has the last word.
    Write: pub fn amend(advice: &Advice;) -> ();
    /// Returns once everything that the loop has learnt is on the disk.
    Read: pub fn save(;) -> ();
    /// Stores what was mined, within each workload's budget, all at once or not at all.
    Write: pub fn learn(; mined: Vec<Mined>) -> Learnt;
    /// Stores the cases whose ids are new, all at once or not at all.
    Write: pub fn import(; batch: Batch) -> Imported;
    /// Removes cases with what was learnt from them, and says how many went.
    Write: pub fn forget(; what: Forget) -> u64;
    /// Drops redundant cases, and reports on each workload that was over the budget.
    Read: pub fn prune(pruning: &Pruning;) -> Vec<Pruned>;
    /// The latest situation and advice of each workload that a loop has seen.
    Read: pub fn fleet(;) -> Vec<Latest>;
    /// The latest situation and advice of one workload.
    Read: pub fn latest(workload: &WorkloadId;) -> Option<Latest>;
    /// The `newest` entries of a workload's advice log, oldest first.
    Read: pub fn log(workload: &WorkloadId; newest: usize) -> Vec<LogEntry>;
    /// One page of the stored cases.
    Read: pub fn list(listing: &Listing;) -> Page;
    /// The stored or starter case with `id`.
    Read: pub fn case(id: &str;) -> Option<Arc<Case>>;
    /// Some thousand cases from `start` (at first 0), and where to go on unless they are the last.
    Read: pub fn export(; start: CaseKey) -> (Batch, Option<CaseKey>);
    /// Counts the cases, in all and by workload.
    Read: pub fn stats(;) -> Stats;
    /// Reads and checks every record, and mends the index.
    Read: pub fn verify(;) -> Verdict;
    Read: pub(super) fn find_memory(workload: &WorkloadId;) -> Carried;
    Read: pub(super) fn find_nearest(situation: &Situation, weights: &Weights; starter: bool, count: usize) -> Vec<Found>;
}
