//! How a measure of harm follows from the load and the replica count.

use super::curve::{Curve, Point};
use super::record::quantile;

/// What `n` replicas carry grows as `n` to one of these powers: contention lowers it and pooling raises it.
const EXPONENTS: [f64; 5] = [1.0, 0.9, 1.1, 0.8, 1.2];
/// A less usual form must cut the squared error to this part of the one before it.
const WORTHWHILE: f64 = 0.85;
/// The counts for which the power is tabulated.
const TABULATED: u32 = 4096;

/// A measurement `y` with `ready` replicas under a positive `load`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Measured {
    pub load: f64,
    pub ready: u32,
    pub y: f64,
}

/// Each replica's part of the load.
#[derive(Debug, Clone)]
pub(super) struct Sharing {
    exponent: f64,
    parts: Vec<f64>,
}

impl Sharing {
    fn new(exponent: f64) -> Self {
        Self { exponent, parts: (0..TABULATED).map(|ready| f64::from(ready).powf(-exponent)).collect() }
    }

    /// The load on one of `ready` replicas, as the load that one replica alone would find as hard.
    #[inline]
    pub fn pressure(&self, load: f64, ready: u32) -> f64 {
        load * self.parts.get(ready as usize).copied().unwrap_or_else(|| f64::from(ready).powf(-self.exponent))
    }
}

/// The worse of two bottlenecks: the replicas, and something that they share.
#[derive(Debug, Clone)]
pub(super) struct Surface {
    pub sharing: Sharing,
    /// Harm by the pressure on each replica.
    pub own: Curve,
    /// Harm by the whole load, which counts where it is above `harmless`.
    shared: Option<Curve>,
    harmless: f64,
}

impl Surface {
    /// The plainest form that fits `rows`, each weighted by its load.
    pub fn fit(rows: &[Measured], harmless: f64) -> Option<Self> {
        let forms = EXPONENTS.iter().flat_map(|exponent| [(*exponent, false), (*exponent, true)]);
        let fits =
            forms.filter_map(|(exponent, shared)| Self::fit_form(rows, Sharing::new(exponent), shared, harmless));
        let error = |surface: &Self| -> f64 {
            rows.iter().map(|row| row.load * (surface.at(row.load, row.ready) - row.y).powi(2)).sum()
        };
        let best = fits
            .map(|fit| (error(&fit), fit))
            .reduce(|best, next| if next.0 < WORTHWHILE * best.0 { next } else { best });
        best.map(|(_, surface)| surface)
    }

    fn fit_form(rows: &[Measured], sharing: Sharing, is_shared: bool, harmless: f64) -> Option<Self> {
        let pressure = |row: &Measured| sharing.pressure(row.load, row.ready);
        let shared = if is_shared {
            // Harm while the replicas had room to spare is not theirs.
            let roomy = quantile(rows.iter().map(pressure), 0.6)?;
            let rows = rows.iter().filter(|row| pressure(row) <= roomy);
            let curve = Curve::fit(rows.map(|row| Point { x: row.load, y: row.y, weight: row.load }))?;
            Some((curve.at(curve.end()) > harmless).then_some(curve)?)
        } else {
            None
        };
        let unharmed = rows.iter().filter(|row| shared.as_ref().is_none_or(|shared| shared.at(row.load) <= harmless));
        let own = Curve::fit(unharmed.map(|row| Point { x: pressure(row), y: row.y, weight: row.load }))?;
        Some(Self { sharing, own, shared, harmless })
    }

    #[inline]
    pub fn at(&self, load: f64, ready: u32) -> f64 {
        let own = self.own.at(self.sharing.pressure(load, ready));
        let shared = self.shared.as_ref().map(|shared| shared.at(load)).filter(|harm| *harm > self.harmless);
        shared.map_or(own, |shared| shared.max(own))
    }
}
