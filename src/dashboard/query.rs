//! What a view can ask of the store, and how each question is answered.

use std::sync::Arc;
use std::time::Duration;

use super::snapshot::{Fleet, Knowledge, Series, Shelf, Study, Subject, Update};
use super::trial::{Answer, Knobs, Trial};
use crate::advice::LoadUnit;
use crate::advisor::Memory;
use crate::advisory::{Advisory, Result};
use crate::similarity::{Precedent, Weights};
use crate::situation::{Situation, WorkloadId};
use crate::store::{LOG_ENTRIES, Listing, LogEntry};
use crate::units::Seconds;
use crate::watch::stale_after;

/// How many turns of the loop a sparkline spans.
const TREND_ENTRIES: usize = 120;
/// How many precedents are listed.
const PRECEDENTS: usize = 12;

/// One part of the snapshot that a view needs.
#[derive(Debug, Clone, PartialEq)]
pub enum Query {
    Trends(Vec<WorkloadId>),
    Study(Subject),
    Shelf(Listing),
    Trial(Subject, Knobs),
}

pub fn read_fleet(advisory: &mut Advisory) -> Result<Update> {
    let workloads: Vec<_> = advisory.fleet()?.into_iter().map(Arc::new).collect();
    let newest = workloads.iter().max_by_key(|latest| latest.advice.time);
    let turns = newest.map(|latest| advisory.log(&latest.advice.workload_id(), 5)).transpose()?.unwrap_or_default();
    // The median, since a restart lengthens one gap and a hurried round shortens one.
    let mut gaps: Vec<_> =
        turns.windows(2).map(|pair| Seconds::between(pair[0].time, pair[1].time).duration()).collect();
    gaps.sort_unstable();
    let interval = gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or(Duration::from_mins(1));
    Ok(Update::Fleet(Fleet { workloads, stale_after: Seconds(stale_after(interval).as_secs_f64()) }))
}

pub fn answer(advisory: &mut Advisory, knowledge: &Knowledge, query: &Query) -> Result<Update> {
    Ok(match query {
        Query::Trends(workloads) => {
            let trend = |workload: &WorkloadId| {
                let log = advisory.log(workload, TREND_ENTRIES)?;
                let unit = unit_of(&log);
                Ok((workload.clone(), log.iter().map(|entry| entry.load(unit)).collect()))
            };
            Update::Trends(workloads.iter().map(trend).collect::<Result<_>>()?)
        }
        Query::Study(subject) => Update::Study(Box::new(study(advisory, &knowledge.weights, subject)?)),
        Query::Shelf(listing) => {
            let page = advisory.list(listing)?;
            let cases = page.cases.into_iter().map(Arc::new).collect();
            Update::Shelf(Shelf { listing: listing.clone(), total: page.total, cases })
        }
        Query::Trial(subject, knobs) => {
            let memory = advisory.memory(&subject.situation().workload_id())?;
            let supposed = knobs.apply(subject.situation(), &memory.summary());
            let before = ask(advisory, &memory, subject, subject.situation().clone(), &knowledge.weights)?;
            let after = ask(advisory, &memory, subject, supposed, &knobs.weights)?;
            Update::Trial(Box::new(Trial { subject: subject.clone(), memory: memory.summary(), before, after }))
        }
    })
}

/// Advises on `situation` without learning from it. A case is no precedent for itself.
fn ask(
    advisory: &mut Advisory,
    memory: &Memory,
    subject: &Subject,
    situation: Situation,
    weights: &Weights,
) -> Result<Answer> {
    let is_itself = |found: &Precedent| matches!(subject, Subject::Case(case) if case.id == found.case.id);
    let mut precedents = advisory.nearest_by(&situation, weights, advisory.advisor().precedents_wanted() + 1)?;
    precedents.retain(|found| !is_itself(found));
    let advice = advisory.advisor().advise(memory, &situation, &precedents);
    precedents.truncate(PRECEDENTS);
    Ok(Answer { situation, advice, precedents })
}

fn study(advisory: &mut Advisory, weights: &Weights, subject: &Subject) -> Result<Study> {
    let workload = subject.situation().workload_id();
    let (memory, mut log) = (advisory.memory(&workload)?, advisory.log(&workload, LOG_ENTRIES)?);
    if let Subject::Live(latest) = subject {
        // The loop may have gone on since, and the charts must end where the advice was given.
        log.retain(|entry| latest.advice.time.is_none_or(|time| entry.time.as_second() <= time.as_second()));
    }
    let Answer { situation, advice, precedents } =
        ask(advisory, &memory, subject, subject.situation().clone(), weights)?;
    let advice = match subject {
        Subject::Live(latest) => latest.advice.clone(),
        Subject::Case(_) => advice,
    };
    // An advisor that knows nothing turns to the controller.
    let inference =
        advice.fuzzy.clone().or_else(|| advisory.advisor().advise(&Memory::default(), &situation, &[]).fuzzy);
    let summary = memory.summary();
    let unit = summary.unit.filter(|_| log.is_empty()).unwrap_or(unit_of(&log));
    let load = load_series(&log, &memory, unit);
    Ok(Study { subject: subject.clone(), advice, log, load, unit, memory: summary, precedents, inference })
}

/// One unit for a whole log, so that a gap in the request rate is not filled with a few cores.
fn unit_of(log: &[LogEntry]) -> LoadUnit {
    if log.iter().any(|entry| entry.requests.is_some()) { LoadUnit::RequestsPerSecond } else { LoadUnit::Cores }
}

fn load_series(log: &[LogEntry], memory: &Memory, unit: LoadUnit) -> Series {
    match memory.last_seen().filter(|_| log.is_empty()) {
        None => log.iter().map(|entry| (entry.time.as_second() as f64, entry.load(unit))).collect(),
        Some(last) => {
            let minutes = memory.recent_demand(LOG_ENTRIES);
            let first = last.as_second() - 60 * (minutes.len() as i64 - 1);
            (first..).step_by(60).map(|second| second as f64).zip(minutes).collect()
        }
    }
}
