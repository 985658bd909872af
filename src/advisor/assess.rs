//! What a memory makes of a situation: the signs that the guards go by, and what to provide for.

use std::borrow::Cow;

use jiff::Timestamp;

use super::capacity::Estimate;
use super::guards::Signs;
use super::memory::Memory;
use super::outlook::Past;
use super::provision::Provision;
use super::reading::Reading;
use super::reuse::{is_own, more_did_not_help};
use super::revise::clock_at;
use super::size::Size;
use super::suspicion::Doubt;
use super::verdict::{Verdict, Yardstick};
use super::wording::{day_text, load_text};
use crate::advice::LoadUnit;
use crate::similarity::Precedent;
use crate::situation::{Situation, Sla, SlaKind};
use crate::units::{Amount, Seconds};

/// A situation seen through a workload's memory.
pub(super) struct Assessment<'a> {
    memory: &'a Memory,
    situation: &'a Situation,
    /// Without a request rate that is not believed.
    pub reading: Reading,
    pub doubt: Option<Doubt>,
    /// For today's container and SLA.
    capacity: Cow<'a, Estimate>,
    load: Option<(f64, LoadUnit)>,
}

impl Memory {
    pub(super) fn assess<'a>(&'a self, situation: &'a Situation, mut reading: Reading) -> Assessment<'a> {
        let learnt = &self.learnt;
        let outlived = |doubt: &Doubt| reading.time.is_some_and(|time| learnt.suspicion.has_outlived(*doubt, time));
        let doubt = self.doubt(situation, &reading).filter(|doubt| !outlived(doubt));
        if doubt == Some(Doubt::Spike) {
            reading.requests = None;
        }
        let known = learnt.capacity.evidence.yardstick;
        let capacity = match Yardstick::promised(situation).filter(|promised| promised.limit().is_some()) {
            _ if Size::of(&situation.container).differs_from(&learnt.size) => Cow::Owned(Estimate::default()),
            Some(promised) if promised != known && known.limit().is_some() => {
                Cow::Owned(learnt.capacity.under(promised))
            }
            _ => Cow::Borrowed(&learnt.capacity),
        };
        let load = learnt.unit().and_then(|unit| Some((reading.load(unit)?, unit)));
        Assessment { memory: self, situation, reading, doubt, capacity, load }
    }

    /// `situation`, with a latency that comes without a limit judged by the one that capacity was learnt under.
    pub(super) fn with_learnt_limit<'a>(&self, situation: &'a Situation) -> Cow<'a, Situation> {
        let mut situation = Cow::Borrowed(situation);
        let learnt = self.learnt.capacity.evidence.yardstick;
        let is_unjudged = |sla: &Sla| {
            let same_percentile = sla.percentile.is_none() || (sla.allowance().0 - learnt.allowance()).abs() < 1e-9;
            sla.kind == SlaKind::Latency && sla.value.is_some() && sla.state().is_none() && same_percentile
        };
        if let Some(limit) = learnt.limit().filter(|_| situation.slas().any(is_unjudged)) {
            let slas = situation.to_mut().services.iter_mut().flat_map(|service| &mut service.slas);
            for sla in slas.filter(|sla| is_unjudged(sla)) {
                (sla.limit, sla.percentile) =
                    (Some(Seconds(limit).into()), Some(Amount(100.0 * (1.0 - learnt.allowance()))));
            }
        }
        situation
    }

    /// The past of the minute of `time`.
    pub(super) fn past_at(&self, time: i64, situation: &Situation) -> (i64, Past) {
        let minute = time.div_euclid(60);
        let cached = self.past.filter(|(cached, _)| *cached == minute);
        cached.unwrap_or_else(|| {
            (minute, Past::of(minute, &self.demand, self.learnt.outlook.as_ref(), &clock_at(situation, time)))
        })
    }
}

impl<'a> Assessment<'a> {
    /// `None` until capacity has been learnt in a unit that today's load is known in.
    pub fn provision(&self) -> Option<Provision<'a>> {
        let ((load, unit), curve) = self.load.zip(self.capacity.curve)?;
        let learnt = &self.memory.learnt;
        let past = self.reading.time.map_or_default(|time| self.memory.past_at(time, self.situation).1);
        let outlook = learnt.outlook.as_ref();
        Some(Provision {
            unit,
            load,
            curve,
            yardstick: self.capacity.evidence.yardstick,
            forecast: outlook.map_or_else(|| past.persistence(load), |outlook| outlook.forecast(load, &past)),
            outlook,
            ceiling: self.capacity.trouble.ceiling.map(|ceiling| ceiling.load).filter(|ceiling| load < *ceiling),
            price: learnt.price.value(),
            in_loop: self.reading.time.is_some_and(|time| learnt.pace.continues_at(time)),
        })
    }

    pub fn signs(&self, precedents: &[Precedent]) -> Signs {
        let (learnt, reading) = (&self.memory.learnt, &self.reading);
        let load = self.load.map(|(load, _)| load);
        let own_cases = precedents.iter().map(|precedent| &*precedent.case).filter(|case| is_own(case, self.situation));
        let healthy = own_cases.filter(|case| {
            case.action.to > self.capacity.most_healthy
                && Verdict::by_outcome(case).is_some_and(|verdict| !verdict.is_broken())
        });
        let collapse = match (self.doubt, self.load) {
            (Some(Doubt::Collapse { lowest }), Some((load, unit))) => Some(format!(
                "Load is {}, and was never under {} at this hour",
                load_text(load, unit),
                load_text(lowest, unit)
            )),
            _ => None,
        };
        let mut signs = Signs {
            saturated: self.capacity.is_saturated(reading, load),
            errors_raised: learnt.suspicion.errors_are_raised(reading),
            did_not_help: reading.is_broken().then(|| self.did_not_help(precedents)).flatten(),
            collapse,
            most_healthy: healthy.map(|case| case.action.to).max().unwrap_or(self.capacity.most_healthy),
            // Without the minutes before, a backlog that stands may as well be growing.
            backlog_growing: reading.backlog.is_some_and(|backlog| backlog > 0.0),
            ..Signs::default()
        };
        let pace = &learnt.pace;
        if let Some(time) = reading.time.filter(|time| pace.continues_at(*time) && pace.current() == reading.current) {
            let against_last_change = pace.change.and_then(|change| Some(load? / f64::from(change.load?)));
            let still_growing = pace.change.is_some_and(|change| change.grew)
                && (!pace.is_settled(time) || reading.serving < reading.current);
            signs.unsettled = !pace.is_settled(time);
            signs.overdue = pace.is_overdue(time);
            signs.growth_unproven = still_growing && against_last_change.is_none_or(|ratio| ratio < 1.1);
            signs.unexplained = self.capacity.trouble.is_unexplained();
            signs.red_persists = self.capacity.trouble.red_persists();
            signs.backlog_growing = reading.backlog.is_some_and(|backlog| pace.backlog_grew_to(backlog));
            signs.load_falling = against_last_change.is_some_and(|ratio| ratio < 0.97);
        } else if let Some((curve, load)) = self.capacity.curve.zip(load) {
            signs.unexplained = reading.is_broken() && load < 0.9 * curve.proven_for(reading.serving.max(1));
        }
        signs
    }

    fn did_not_help(&self, precedents: &[Precedent]) -> Option<String> {
        let stayed_red = |time: Option<Timestamp>, from: u32, to: u32, load: String| {
            let when = time.map_or_default(|time| format!("on {} ", day_text(time, self.situation)));
            format!("{when}going from {from} to {to} replicas did not help {load}")
        };
        let reached = self.load.and_then(|(load, unit)| Some((self.capacity.trouble.ceiling_reached_by(load)?, unit)));
        match reached {
            Some((ceiling, unit)) => {
                let load = format!("above {}", load_text(ceiling.load, unit));
                Some(stayed_red(Timestamp::from_second(ceiling.time).ok(), ceiling.from, ceiling.to, load))
            }
            // A memory that has watched this workload has already weighed its cases.
            None if self.capacity.curve.is_some() => None,
            None => more_did_not_help(self.situation, &self.reading, precedents).map(|case| {
                stayed_red(case.situation.time, case.action.from, case.action.to, "at this load".to_owned())
            }),
        }
    }
}
