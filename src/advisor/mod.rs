//! The advisor: reuse, guard, revise and retain. It is pure: time comes with the situation.
//!
//! A count comes from the first of these that has an answer: the capacity and outlook learnt from
//! the workload's own past (`provision`), the nearest cases adapted to today (`reuse`), and the
//! fuzzy controller (`fallback`). The `guards` have the last word on all three.

mod assess;
mod capacity;
mod demand;
mod fallback;
mod guards;
mod haste;
mod incident;
mod memory;
mod miner;
mod outlook;
mod pace;
mod plan;
mod proposal;
mod provision;
mod reading;
mod request;
mod retain;
mod reuse;
mod revise;
mod size;
mod stabilizer;
mod suspicion;
#[cfg(test)]
mod tests;
mod tuning;
mod verdict;
mod wording;

use jiff::Timestamp;
pub use memory::{CurvePoint, DamagedMemory, Memory, MemorySummary, StoredMemory};
pub use miner::Miner;
pub use retain::reward;
pub use tuning::{MAX_TOP, Tuning};

use self::proposal::{PROXY_CONFIDENCE, Proposal};
use self::provision::Provision;
pub(crate) use self::reading::Reading;
use self::stabilizer::Stabilizer;
use self::suspicion::Doubt;
use self::verdict::PROXY_CPU;
use crate::advice::{Advice, Basis, Counts, Direction, Neighbour, ReasonCode};
use crate::case::Case;
use crate::fuzzy::Rules;
use crate::similarity::Precedent;
use crate::situation::Situation;
use crate::taxonomy::Taxonomies;

/// How many of the nearest cases are weighed, however many are shown.
const PRECEDENTS_WEIGHED: usize = 12;

/// Turns situations into advice. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Advisor {
    tuning: Tuning,
    rules: Rules,
    taxonomies: Taxonomies,
}

/// What a step asks its caller to store, beside the memory itself.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Changes {
    /// Cases whose outcome has just settled.
    pub cases: Vec<Case>,
}

/// A situation cannot continue a workload's timeline.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    /// It has no time.
    #[error("the loop needs each situation's `time`")]
    Missing,
    /// It is repeated or out of order.
    #[error(
        "{time} is not after this workload's last situation, at {last}; if that time was wrong, \
         `cbr cases forget` with --workload, --from and --to takes it back"
    )]
    NotLater {
        /// Its time.
        time: Timestamp,
        /// The time of the one before.
        last: Timestamp,
    },
}

impl Memory {
    /// The time of `situation`, if it continues this workload's timeline.
    fn accept(&self, situation: &Situation) -> Result<Timestamp, TimeError> {
        let time = situation.time.ok_or(TimeError::Missing)?;
        match self.last_seen() {
            Some(last) if time <= last => Err(TimeError::NotLater { time, last }),
            _ => Ok(time),
        }
    }
}

impl Advisor {
    /// An advisor with the published rules and the built-in taxonomies.
    pub fn new(tuning: Tuning) -> Self {
        Self { tuning, ..Self::default() }
    }

    /// The same advisor with the operator's own fuzzy rules and taxonomies.
    pub fn with_knowledge(self, rules: Rules, taxonomies: Taxonomies) -> Self {
        Self { rules, taxonomies, ..self }
    }

    /// The same advisor with other settings.
    pub fn with_tuning(self, tuning: Tuning) -> Self {
        Self { tuning, ..self }
    }

    /// Its settings.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// How many precedents to retrieve for each situation.
    pub fn precedents_wanted(&self) -> usize {
        self.tuning.top.max(PRECEDENTS_WEIGHED)
    }

    /// Answers at once, and learns nothing. `precedents` come nearest first.
    pub fn advise(&self, memory: &Memory, situation: &Situation, precedents: &[Precedent]) -> Advice {
        let memory = memory.aligned_with(&situation.container);
        let situation = memory.with_learnt_limit(situation);
        self.decide(&memory, &situation, memory.read(&situation, &self.tuning), precedents, None)
    }

    /// One turn of the loop: learns from `situation`, then advises. An error changes nothing.
    pub fn step(
        &self,
        memory: &mut Memory,
        situation: &Situation,
        precedents: &[Precedent],
    ) -> Result<(Advice, Changes), TimeError> {
        let now = memory.accept(situation)?;
        memory.align_with(&situation.container);
        let reading = memory.read(situation, &self.tuning);
        let lesson = memory.observe(now, situation, &reading, &self.tuning);
        memory.fit_outlook_if_due(now.as_second(), situation, &self.tuning);
        memory.past = Some(memory.past_at(now.as_second(), situation));

        let mut stabilizer = memory.learnt.stabilizer;
        let hysteresis = (&mut stabilizer, self.tuning.evidence_in(lesson.minutes));
        let advice = self.decide(memory, situation, reading, precedents, Some(hysteresis));
        stabilizer.note_advice(advice.replicas.recommended, advice.basis);
        memory.learnt.stabilizer = stabilizer;
        Ok((advice, Changes { cases: lesson.case.into_iter().collect() }))
    }

    /// `hysteresis` is the loop's stabilizer, and the minutes that `situation` stands for.
    fn decide(
        &self,
        memory: &Memory,
        situation: &Situation,
        reading: Reading,
        precedents: &[Precedent],
        hysteresis: Option<(&mut Stabilizer, f32)>,
    ) -> Advice {
        let weighed = &precedents[..precedents.len().min(PRECEDENTS_WEIGHED)];
        let assessment = memory.assess(situation, reading);
        let (reading, current) = (&assessment.reading, reading.current);
        let provision = assessment.provision();
        let signs = assessment.signs(weighed);
        let mut proposal = match &provision {
            Some(provision) => provision.propose(situation, reading, weighed),
            None => self.propose_without_capacity(situation, reading, weighed),
        };
        if proposal.by_proxy {
            proposal.confidence = proposal.confidence.min(PROXY_CONFIDENCE);
            let message =
                format!("No SLA is measured, so a replica counts as full at {PROXY_CPU}% CPU or when it is throttled.");
            proposal = proposal.because(ReasonCode::Proxy, message);
        }
        if assessment.doubt == Some(Doubt::Spike) {
            let message = "The request rate has jumped but CPU and the SLA have not, so it is ignored for now.";
            proposal = proposal.because(ReasonCode::UnconfirmedSpike, message.to_owned());
        }
        let mut guarded = guards::apply(&mut proposal, situation, reading, &signs, &self.taxonomies);
        if let Some((stabilizer, minutes)) = hysteresis {
            let priced = provision.filter(|_| guarded.count == proposal.count || proposal.foreseen);
            let costs = priced.as_ref().map(Provision::costs);
            stabilizer.steady(&mut guarded, current, costs, signs.unsettled, minutes);
        }
        Advice {
            workload: situation.workload.clone(),
            cluster: situation.cluster.clone(),
            time: situation.time,
            action: Direction::between(current, guarded.count),
            replicas: Counts { current, recommended: guarded.count, unguarded: proposal.count },
            basis: proposal.basis,
            confidence: (proposal.confidence * 100.0).round() / 100.0,
            sla: reading.sla,
            autoscaler: situation.replicas.autoscaler.clone(),
            reasons: guarded.reasons,
            plan: proposal.plan,
            fuzzy: proposal.fuzzy,
            neighbours: precedents.iter().take(self.tuning.top).map(Neighbour::from).collect(),
        }
    }

    fn propose_without_capacity(&self, situation: &Situation, reading: &Reading, precedents: &[Precedent]) -> Proposal {
        let nothing = Proposal::new(reading.current, Basis::None, 0.0);
        if reading.current == 0 || (reading.unit().is_none() && reading.backlog.is_none()) {
            return nothing;
        }
        reuse::propose(situation, reading, precedents).unwrap_or_else(|why_not| {
            fallback::propose(situation, reading, &self.rules, &self.tuning, why_not).unwrap_or_else(|| {
                let message = format!("{why_not}, and the fuzzy controller needs CPU use in percent of a request or of `advisor.cpu_ceiling`.");
                nothing.because(ReasonCode::Fuzzy, message)
            })
        })
    }
}
