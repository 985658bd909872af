//! The load that may come, as a distribution.

/// Surprises are counted in bins that widen towards the tail, in units of the expected spread.
pub const BINS: usize = 96;
const BINS_PER_ROOT: f32 = 8.0;
const BINS_BELOW_ZERO: f32 = 16.0;

/// How likely each size of surprise is; the shares add up to 1.
pub type Surprises = [f32; BINS];

/// The position of `surprise` among the bins.
pub fn bin_of(surprise: f32) -> f32 {
    (((1.0 + surprise.abs()).sqrt() - 1.0).copysign(surprise) * BINS_PER_ROOT + BINS_BELOW_ZERO)
        .clamp(0.0, BINS as f32 - 1e-3)
}

fn surprise_at(bin: f32) -> f32 {
    let root = (bin - BINS_BELOW_ZERO) / BINS_PER_ROOT;
    ((1.0 + root.abs()).powi(2) - 1.0).copysign(root)
}

/// What to expect where nothing is known: a bell with heavy tails (Student's t, 4 degrees of freedom).
pub fn unknown_surprises() -> Surprises {
    normalized(std::array::from_fn(|bin| {
        let (from, to) = (surprise_at(bin as f32), surprise_at(bin as f32 + 1.0));
        (to - from) / (1.0 + f32::midpoint(from, to).powi(2) / 4.0).powf(2.5)
    }))
}

pub fn normalized(counts: Surprises) -> Surprises {
    let total: f32 = counts.iter().sum();
    counts.map(|count| count / total)
}

/// The peak load within the horizon.
#[derive(Debug, Clone)]
pub struct Forecast {
    centre: f32,
    spread: f32,
    highest: f32,
    surprises: Surprises,
    /// For each bin, the expected load counting only that bin and those above.
    load_from: [f32; BINS + 1],
}

impl Forecast {
    /// Levels of `centre` plus `spread` times a surprise, and never above `highest`.
    pub fn new(centre: f32, spread: f32, highest: f32, surprises: Surprises) -> Self {
        let mut load_from = [0.0; BINS + 1];
        for bin in (0..BINS).rev() {
            let level = (centre + spread * surprise_at(bin as f32 + 0.5)).min(highest);
            load_from[bin] = load_from[bin + 1] + surprises[bin] * level.exp();
        }
        Self { centre, spread, highest, surprises, load_from }
    }

    /// The expected load.
    pub fn mean(&self) -> f64 {
        f64::from(self.load_from[0])
    }

    /// The expected load, counting only futures above `level`.
    pub fn load_above(&self, level: f32) -> f32 {
        if level >= self.highest {
            return 0.0;
        }
        let position = bin_of((level - self.centre) / self.spread);
        let bin = position as usize;
        self.load_from[bin] + (self.load_from[bin + 1] - self.load_from[bin]) * (position - bin as f32)
    }

    /// The load that `share` of the futures stay under.
    pub fn quantile(&self, share: f32) -> f64 {
        let (mut bin, mut left) = (0, share);
        while bin < BINS - 1 && left > self.surprises[bin] {
            left -= self.surprises[bin];
            bin += 1;
        }
        let position = bin as f32 + (left / self.surprises[bin]).min(1.0);
        f64::from((self.centre + self.spread * surprise_at(position)).min(self.highest)).exp()
    }
}
