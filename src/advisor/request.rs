//! Keeping CPU as the load in one unit, when the container's request is known at only some times.

use std::borrow::Cow;

use super::Tuning;
use super::capacity::Estimate;
use super::memory::{Learnt, Memory};
use super::reading::Reading;
use super::size::Request;
use super::suspicion::Suspicion;
use crate::advice::LoadUnit;
use crate::situation::{Container, Situation};

/// What must happen to a memory's loads before they can be compared with those of a situation.
enum Restatement {
    /// Percentages of a request become cores.
    Times(f64),
    /// Nothing relates the two.
    Afresh,
}

impl Learnt {
    pub fn load_is_cpu(&self) -> bool {
        self.unit() == Some(LoadUnit::Cores)
    }

    /// Whether its loads are percentages of a request that it was never told.
    pub fn assumes_one_core(&self) -> bool {
        self.load_is_cpu() && self.size.request() == Request::Unstated
    }

    fn restatement_for(&self, container: &Container) -> Option<Restatement> {
        let has_cpu = container.cores_used().is_some();
        match (self.size.request(), Request::of(container)) {
            _ if !self.load_is_cpu() => None,
            (Request::Unstated, Request::Known(request)) => Some(Restatement::Times(request.cores())),
            (Request::Unstated, Request::Absent) if has_cpu && container.utilization.cpu.is_none() => {
                Some(Restatement::Afresh)
            }
            (Request::Absent, Request::Unstated) => Some(Restatement::Afresh),
            _ => None,
        }
    }
}

impl Memory {
    /// The reading of `situation`. Where its own request is unknown or is a sidecar's, its percentage
    /// is taken of the request that was learnt for.
    pub(super) fn read(&self, situation: &Situation, tuning: &Tuning) -> Reading {
        let (mut reading, container, size) = (Reading::of(situation, tuning), &situation.container, &self.learnt.size);
        let is_foreign = self.learnt.load_is_cpu() && size.is_other_than(container.name.as_deref());
        let cores_each = match (size.request(), Request::of(container)) {
            (Request::Known(request), own) if is_foreign || own == Request::Unstated => request.cores(),
            (Request::Unstated, Request::Absent) => 1.0,
            _ => return reading,
        };
        if let Some(percent) = container.cpu_percent().filter(|_| reading.cores.is_some()) {
            reading.cores = Some(percent.0 / 100.0 * cores_each * f64::from(reading.serving));
        }
        reading
    }

    /// Brings its loads into the unit in which `container` gives them.
    pub(super) fn align_with(&mut self, container: &Container) {
        if let Some(restatement) = self.learnt.restatement_for(container) {
            self.restate(&restatement, Request::of(container));
        }
    }

    /// This memory as it would be after [`Self::align_with`].
    pub(super) fn aligned_with(&self, container: &Container) -> Cow<'_, Self> {
        let mut memory = Cow::Borrowed(self);
        if self.learnt.restatement_for(container).is_some() {
            memory.to_mut().align_with(container);
        }
        memory
    }

    /// Restates percentages in cores, if `other` knows the request.
    pub(super) fn learn_request_from(&mut self, other: &Self) {
        if let known @ Request::Known(request) = other.learnt.size.request()
            && self.learnt.assumes_one_core()
        {
            self.restate(&Restatement::Times(request.cores()), known);
        }
    }

    fn restate(&mut self, restatement: &Restatement, request: Request) {
        let learnt = &mut self.learnt;
        if let Restatement::Times(factor) = *restatement {
            learnt.capacity.restate(factor);
            learnt.outlook.iter_mut().for_each(|outlook| outlook.restate(factor));
            self.demand.rescale(factor);
        } else {
            learnt.capacity = Estimate::by(learnt.capacity.evidence.yardstick);
            (learnt.outlook, learnt.next_fit, self.past) = (None, None, None);
            self.demand.forget(&(i64::MIN..i64::MAX));
        }
        learnt.size.set_request(request);
        learnt.pace.start_afresh();
        learnt.price.forget_usual_load();
        learnt.suspicion = Suspicion::default();
    }
}
