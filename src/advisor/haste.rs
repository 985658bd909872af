//! Learning not to remove replicas in a lull, from the shortages that followed such removals.

use bincode::{Decode, Encode};

/// A shortage within this many minutes of a removal is blamed on it.
const BLAME_MINUTES: f32 = 5.0;
/// What the level rises by if nearly the whole fleet had been removed, and how high it goes.
const RISE: f32 = 1.5;
const HIGHEST_LEVEL: f32 = 2.0;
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
        self.level.exp()
    }

    pub fn note_change(&mut self, from: u32, to: u32) {
        if to < from {
            let before = self.removal.map_or(from, |earlier| earlier.before.max(from));
            self.removal = Some(Removal { before, after: to, minutes_ago: 0.0 });
        }
    }

    pub fn note_shortage(&mut self) {
        if let Some(Removal { before, after, .. }) = self.removal.take() {
            self.level = (self.level + RISE * (before - after) as f32 / before as f32).min(HIGHEST_LEVEL);
        }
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
    fn only_a_shortage_soon_after_a_removal_makes_it_cautious_and_time_forgives_that() {
        let halved_then_short = |minutes: f32| {
            let mut haste = Haste::default();
            haste.note_change(20, 10);
            haste.pass(minutes);
            haste.note_shortage();
            haste
        };
        assert!(halved_then_short(30.0).caution() <= 1.0);
        let mut haste = halved_then_short(2.0);
        assert!(haste.caution() > 2.0);
        haste.pass(FORGIVENESS);
        assert!(haste.caution() <= 1.0);
    }
}
