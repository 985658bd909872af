//! Hysteresis: a move is made only once the regret of staying has outgrown the cost of switching.

use bincode::{Decode, Encode};

use crate::advice::Basis;
use crate::case::Actor;

/// The loop's memory of its own advice.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
pub struct Stabilizer {
    /// The count that the regret is about.
    current: u32,
    /// In replica-minutes, for not having grown and for not having shrunk.
    regret: [f32; 2],
    /// The last advised count, and whether it came from cases.
    advised: Option<(u32, bool)>,
}

impl Stabilizer {
    /// Adds `loss`, the replicas' worth by which `wanted` beats `current`, over `minutes`.
    /// Returns how much of the switching cost the regret now covers.
    pub fn regret(&mut self, current: u32, wanted: u32, loss: f32, minutes: f32) -> f32 {
        if current != self.current {
            (self.current, self.regret) = (current, [0.0; 2]);
        }
        let (way, cost) = if wanted > current { (0, 0.4_f64) } else { (1, 0.8_f64) };
        // Regret fades once the wish is gone, so unrelated whims do not add up to a move.
        let fading = (-minutes / 3.0).exp();
        self.regret[1 - way] *= fading;
        self.regret[way] =
            if wanted == current { self.regret[way] * fading } else { self.regret[way] + loss.max(0.0) * minutes };
        self.regret[way] / (cost as f32 * 10.0 * (current as f32 / 10.0).powf(1.0)).max(0.1)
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
