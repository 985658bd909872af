//! Learning not to remove replicas in a lull, from removals that were soon regretted.

use bincode::{Decode, Encode};

/// A shortage or a regrowth within this many minutes of a removal is blamed on it.
const BLAME_MINUTES: f32 = 5.0;
/// The level up to which regrets may be bad luck, and how high it goes.
const TOLERATED_LEVEL: f32 = 1.0;
const HIGHEST_LEVEL: f32 = 4.3;
/// The minutes in which the level falls by one.
const FORGIVENESS: f32 = 2880.0;

#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
struct Removal {
    before: u32,
    after: u32,
    minutes_ago: f32,
}

/// How hasty a workload's removals have lately proved.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
pub struct Haste {
    level: f32,
    removal: Option<Removal>,
}

impl Haste {
    /// What the cost of removing a replica is multiplied by.
    pub fn caution(self) -> f32 {
        (self.level - TOLERATED_LEVEL).max(0.0).exp()
    }

    pub fn note_change(&mut self, from: u32, to: u32) {
        if to < from {
            let before = self.removal.map_or(from, |earlier| earlier.before.max(from));
            self.removal = Some(Removal { before, after: to, minutes_ago: 0.0 });
        } else if let Some(Removal { before, .. }) = self.removal {
            self.regret(to.min(before).saturating_sub(from), before);
        }
    }

    pub fn note_shortage(&mut self) {
        if let Some(Removal { before, after, .. }) = self.removal.take() {
            self.regret(before - after, before);
        }
    }

    /// Following a noisy load by a couple of replicas, or by a small part of the fleet, is no haste.
    fn regret(&mut self, replicas: u32, fleet: u32) {
        let part = replicas.saturating_sub(2) as f32 / fleet as f32;
        self.level = (self.level + 2.0 * (part - 0.2).max(0.0)).min(HIGHEST_LEVEL);
    }

    pub fn pass(&mut self, minutes: f32) {
        let aged = self.removal.map(|removal| Removal { minutes_ago: removal.minutes_ago + minutes, ..removal });
        self.removal = aged.filter(|removal| removal.minutes_ago <= BLAME_MINUTES);
        self.level = (self.level - minutes / FORGIVENESS).max(0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_repeated_shortages_soon_after_removals_make_it_cautious_and_time_forgives_them() {
        let halved_then_short = |times: u32, minutes: f32| {
            let mut haste = Haste::default();
            for _ in 0..times {
                haste.note_change(20, 10);
                haste.pass(minutes);
                haste.note_shortage();
            }
            haste
        };
        assert!(halved_then_short(12, 30.0).caution() <= 1.0 && halved_then_short(1, 2.0).caution() <= 1.0);
        let mut haste = halved_then_short(12, 2.0);
        assert!(haste.caution() > 3.0);
        haste.pass(HIGHEST_LEVEL * FORGIVENESS);
        assert!(haste.caution() <= 1.0);
    }
}
