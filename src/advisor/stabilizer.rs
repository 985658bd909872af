//! Hysteresis: a move is made only once the regret of staying has outgrown the cost of switching.

use bincode::{Decode, Encode};

use super::guards::Guarded;
use super::haste::Haste;
use super::plan::Costs;
use crate::advice::{Basis, Reason, ReasonCode};
use crate::case::Actor;

/// How many smaller counts the present one is compared with.
const RIVALS: usize = 24;
/// The regret that pays for a move, in minutes of the fleet's `size`. Growing late fails requests, so it is cheaper.
const COST_OF_GROWING: f32 = 0.07;
const COST_OF_SHRINKING: f32 = 0.18;
/// And the replica-minutes for each replica removed, which may have to start again.
const COST_OF_RESTARTING: f32 = 0.3;
/// The minutes in which a wish to grow that is gone loses its force.
const FADING: f32 = 3.0;

/// What the advisor would do if changing the count were free.
struct Wish<'a> {
    count: u32,
    /// What each count costs a minute, in replicas.
    cost: &'a dyn Fn(u32) -> f32,
    /// The replicas that are held against surprises. The more there are, the less one of them matters.
    margin: f32,
}

/// The loop's memory of its own advice.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
pub struct Stabilizer {
    /// The count that the regrets are about.
    current: u32,
    /// In replica-minutes: for not having grown, and for not having shrunk to each rival.
    unless_grown: f32,
    unless_shrunk: [f32; RIVALS],
    haste: Haste,
    /// The last advised count, and whether it came from cases.
    advised: Option<(u32, bool)>,
}

/// Ever smaller counts, first one by one and then in wider steps.
fn rivals(current: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(current), move |count| count.checked_sub(1.max(current / 40).max((current - count) / 4)))
        .skip(1)
        .take_while(|count| *count > 0)
}

impl Stabilizer {
    /// Holds back a move of `guarded` that has not yet paid for itself, after `minutes` more at `current`.
    /// `costs` are known once capacity is, and `unsettled` metrics still describe an earlier count.
    pub fn steady(&mut self, guarded: &mut Guarded, current: u32, costs: Option<Costs>, unsettled: bool, minutes: f32) {
        let wished = guarded.count;
        let cost = |count: u32| match costs {
            Some(costs) => costs.of(count.max(1)),
            // Such metrics would ask for the same step twice.
            None if unsettled => 0.0,
            None => count.abs_diff(wished) as f32,
        };
        let margin = costs.map_or(0.0, |costs| costs.margin(wished));
        let settled = self.settle(current, &Wish { count: wished, cost: &cost, margin }, minutes);
        if guarded.urgent && wished > current {
            self.haste.note_shortage();
        }
        let cannot_wait = guarded.urgent || (costs.is_none() && !unsettled && wished > current);
        if settled == wished || cannot_wait {
            return;
        }
        let (place, message) = if settled == current {
            (0, format!("{wished} would be better, but not yet by enough to be worth a change."))
        } else {
            let message = format!("{wished} would do at this moment, but only {settled} would have done throughout.");
            (guarded.reasons.len(), message)
        };
        guarded.reasons.insert(place, Reason { code: ReasonCode::Stabilizing, message });
        guarded.count = settled;
    }

    /// Adds the regret of `minutes` at `current`, and returns the count to advise.
    fn settle(&mut self, current: u32, wish: &Wish, minutes: f32) -> u32 {
        if current != self.current {
            self.haste.note_change(self.current, current);
            *self = Self { current, haste: self.haste, advised: self.advised, ..Self::default() };
        }
        self.haste.pass(minutes);
        let staying = (wish.cost)(current);
        let regret = |count: u32| (staying - (wish.cost)(count)) * minutes;
        // A large fleet should not move for every replica, but its moves still have to pay sooner.
        let size = 10.0 * ((wish.margin + 0.3 * current as f32) / 10.0).powf(0.6);

        // The wish to grow fades once it is gone, so unrelated whims do not add up to a move.
        self.unless_grown = if wish.count > current {
            self.unless_grown + regret(wish.count).max(0.0)
        } else {
            self.unless_grown * (-minutes / FADING).exp()
        };
        if wish.count > current && self.unless_grown >= COST_OF_GROWING * size {
            return wish.count;
        }

        // Each rival keeps its own account, so a count that was too low a moment ago does not win on a lull.
        let mut best = (0.0, current);
        for (account, rival) in self.unless_shrunk.iter_mut().zip(rivals(current)) {
            if *account > 0.0 || rival >= wish.count {
                *account = (*account + regret(rival)).max(0.0);
            }
            let earned = *account
                - COST_OF_SHRINKING * size
                - COST_OF_RESTARTING * self.haste.caution() * (current - rival) as f32;
            if earned > best.0 && wish.count < current {
                best = (earned, rival.max(wish.count));
            }
        }
        best.1
    }

    pub fn note_advice(&mut self, recommended: u32, basis: Basis) {
        self.advised = Some((recommended, basis == Basis::Cases));
    }

    /// Who chose `current`, if it is what was last advised.
    pub fn author_of(&self, current: u32) -> Option<Actor> {
        let (_, from_cases) = self.advised.filter(|(advised, _)| *advised == current)?;
        Some(if from_cases { Actor::Cases } else { Actor::Fuzzy })
    }
}
