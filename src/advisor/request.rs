//! Keeping CPU as the load in one unit, when the container's request is known at only some times.
//!
//! A percentage is turned into cores by the request, and an unknown request counts as one core.

use std::borrow::Cow;

use super::Tuning;
use super::memory::Memory;
use super::reading::Reading;
use super::suspicion::Suspicion;
use crate::advice::LoadUnit;
use crate::situation::Situation;
use crate::units::Millicores;

impl Memory {
    /// The reading of `situation`, where a percentage of an unknown request is one of the request last known.
    pub(super) fn read(&self, situation: &Situation, tuning: &Tuning) -> Reading {
        let (mut reading, container) = (Reading::of(situation, tuning), &situation.container);
        if let Some(request) = self.learnt.size.request()
            && container.cpu_request().is_none()
            && container.usage.cpu.is_none()
        {
            reading.cores = reading.cores.map(|cores| cores * request.cores());
        }
        reading
    }

    /// Whether its loads are percentages of a request that it was never told.
    pub(super) fn assumes_one_core(&self) -> bool {
        let learnt = &self.learnt;
        learnt.size.request().is_none()
            && learnt.unit() == Some(LoadUnit::Cores)
            && learnt.capacity.evidence.counts_a_request_as_one()
    }

    /// Restates such loads in real cores, now that the request is known.
    pub(super) fn learn_request(&mut self, request: Option<Millicores>) {
        let Some(request) = request.filter(|_| self.assumes_one_core()) else { return };
        let learnt = &mut self.learnt;
        learnt.size.set_request(request);
        learnt.capacity.restate(request.cores());
        learnt.outlook.iter_mut().for_each(|outlook| outlook.restate(request.cores()));
        learnt.pace.start_afresh();
        learnt.suspicion = Suspicion::default();
        learnt.price.forget_usual_load();
        self.demand.rescale(request.cores());
    }

    /// This memory as it would be after [`Self::learn_request`].
    pub(super) fn with_request(&self, request: Option<Millicores>) -> Cow<'_, Self> {
        let mut memory = Cow::Borrowed(self);
        if request.is_some() && self.assumes_one_core() {
            memory.to_mut().learn_request(request);
        }
        memory
    }
}
