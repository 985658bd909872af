//! The odds that the coming peak exceeds a height: how rare that is in general, corrected by what
//! similar moments did. The corrections are fitted by logistic regression.

use bincode::{Decode, Encode};

use super::Scale;
use super::forecast::{Ladder, chance};
use super::moment::Moment;
use super::rarity::{Quantity, Rarity};
use super::regression::{LeastSquares, dot};

const FEATURES: usize = 24;
const NEWTON_STEPS: usize = 5;
/// About how many trials a fit rests on.
const TRIALS: f32 = 16_000.0;
/// How strongly the weights are drawn towards [`UNFITTED`], so that a few odd minutes cannot move them.
const PENALTY: f64 = 7.5;
/// With these weights, the odds are those of the surprise alone.
const UNFITTED: [f32; FEATURES] = {
    let mut weights = [0.0; FEATURES];
    (weights[0], weights[1]) = (1.0, 1.0);
    weights
};

/// A past moment, what was expected of it, and the peak that followed.
pub struct Lesson {
    pub moment: Moment,
    pub ladder: Ladder,
    pub peak: f32,
    /// How many minutes it stands for.
    pub minutes: f32,
}

#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Tail {
    /// Of missing the expected peak by so many spreads, of a height, and of a rise.
    surprise: Rarity,
    height: Rarity,
    rise: Rarity,
    heights: Scale,
    log_spreads: Scale,
    usual_spread: f32,
    weights: [f32; FEATURES],
}

/// One question put to a lesson: did its peak exceed a height?
struct Trial {
    features: [f32; FEATURES],
    exceeded: f32,
    weight: f32,
}

impl Tail {
    /// The rarities alone.
    pub fn of(lessons: &[Lesson], heights: Scale) -> Self {
        let log_spreads = Scale::of(lessons.iter().map(|lesson| (lesson.ladder.spread.ln(), lesson.minutes)));
        let usual_spread = log_spreads.mean.exp();
        let rarity = |quantity, value: &dyn Fn(&Lesson) -> f32| {
            Rarity::of(quantity, lessons.iter().map(|lesson| (value(lesson), lesson.minutes)))
        };
        let top = lessons.iter().map(|lesson| lesson.peak).fold(0.0, f32::max) + 1.0;
        Self {
            surprise: rarity(Quantity::Surprise, &|Lesson { peak, ladder, .. }| (peak - ladder.centre) / ladder.spread),
            height: rarity(Quantity::Height { top }, &|lesson| lesson.peak),
            rise: rarity(Quantity::Surprise, &|lesson| (lesson.peak - lesson.moment.height) / usual_spread),
            heights,
            log_spreads,
            usual_spread,
            weights: UNFITTED,
        }
    }

    /// The logarithm of the odds that the peak after `moment` exceeds `height`.
    pub fn log_odds(&self, moment: &Moment, ladder: Ladder, height: f32) -> f32 {
        dot(&self.weights, &self.features(moment, ladder, height))
    }

    fn features(&self, moment: &Moment, Ladder { centre, spread, .. }: Ladder, height: f32) -> [f32; FEATURES] {
        let Moment { trail, habits, .. } = moment;
        let surprise = self.surprise.log_odds((height - centre) / spread);
        let anywhere = self.height.log_odds(height);
        // Many series have a ceiling, which no rise goes through however restless the moment.
        let from_here = anywhere - self.height.log_odds(centre.min(moment.height)).min(0.0);
        let unsure = self.log_spreads.standard(spread.ln()).clamp(-3.0, 3.0);
        let high = self.heights.standard(centre).clamp(-3.0, 3.0);
        let blur = spread + 0.3 * (height - moment.height).abs();
        let reached = |landmark: f32| {
            let lead = (landmark - height) / blur;
            0.5 + 0.5 * lead / (1.0 + lead * lead).sqrt()
        };
        let rise = height - trail.averages[0];
        [
            surprise,
            (from_here - surprise).min(0.0),
            1.0,
            anywhere.min(0.0),
            self.rise.log_odds((height - moment.height) / self.usual_spread),
            unsure,
            unsure * surprise / 4.0,
            high,
            high * surprise / 4.0,
            reached(moment.height),
            reached(trail.last),
            reached(trail.averages[2]),
            reached(trail.crests[0]),
            reached(trail.crests[1]),
            reached(trail.crests[2]),
            habits.quarter.reached(height, blur),
            habits.hour.reached(height, blur),
            habits.day.reached(height, blur),
            habits.week.reached(height, blur),
            habits.daytime.reached(height, blur),
            habits.quarter.rose(rise, blur),
            habits.hour.rose(rise, blur),
            habits.day.rose(rise, blur),
            habits.daytime.rose(rise, blur),
        ]
    }

    /// Fits the corrections by Newton's method.
    pub fn fit(&mut self, lessons: &[Lesson]) {
        let trials = self.trials(lessons);
        for _ in 0..NEWTON_STEPS {
            let mut squares = LeastSquares::new();
            for Trial { features, exceeded, weight } in &trials {
                let log_odds = dot(&self.weights, features);
                let chance = chance(log_odds);
                // The error's share keeps a step short where the odds are far off.
                let curvature = (chance * (1.0 - chance)).max(0.25 * (exceeded - chance).abs()).max(1e-9);
                squares.add(features, log_odds + (exceeded - chance) / curvature, weight * curvature);
            }
            self.weights = squares.solve_towards(&UNFITTED, &[PENALTY; FEATURES]);
        }
    }

    /// Asks each lesson about a few heights, and a surprising one about more.
    fn trials(&self, lessons: &[Lesson]) -> Vec<Trial> {
        const GOLDEN: f32 = 0.618_034;
        let each = (TRIALS / lessons.len() as f32).clamp(1.0, 6.0);
        let mut trials = Vec::new();
        let mut offset = 0.0_f32;
        for Lesson { moment, ladder, peak, minutes } in lessons {
            let surprise = (peak - ladder.centre) / ladder.spread;
            let count = (each * (1.0 + (surprise - 1.0).clamp(0.0, 5.0))).round();
            offset = (offset + GOLDEN).fract();
            for index in 0..count as usize {
                let height = ladder.at((index as f32 + offset) / count);
                // A miss at a high load fails more requests.
                let stake = ((height - self.heights.mean) * 0.5).exp().min(20.0);
                trials.push(Trial {
                    features: self.features(moment, *ladder, height),
                    exceeded: f32::from(*peak > height),
                    weight: stake * minutes / count,
                });
            }
        }
        trials
    }
}
