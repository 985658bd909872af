//! Fitting an outlook to a demand series.

use super::forecast::{BINS, Surprises, bin_of, normalized, unknown_surprises};
use super::moment::{Echo, Habits, Moment, Trail};
use super::regression::LeastSquares;
use super::{Clock, Forecast, KINDS, Outlook, Scale, UNKNOWN_UNREST, Weights};
use crate::advisor::demand::Demand;

/// With fewer moments than this, weights would fit the noise.
const FEWEST_MOMENTS: usize = 120;
/// How many past moments stand for all of them when the price is set.
const REHEARSALS: usize = 192;

/// A past moment, and the peak that followed it.
struct Lesson {
    moment: Moment,
    peak: f32,
    centre: f32,
    spread: f32,
}

/// Fits an outlook of `horizon` minutes. Also returns its forecasts for a sample of past moments,
/// drawn so that each stands for the same number of requests.
pub fn fit(demand: &Demand, horizon: u8, clock: &Clock, fit_weights: bool) -> Option<(Outlook, Vec<Forecast>)> {
    let span = demand.span();
    let levels: Vec<_> = span.clone().map(|minute| demand.level(minute)).collect();
    let known = levels.iter().flatten();
    let mean_load = known.clone().map(|level| f64::from(level.exp())).sum::<f64>() / known.clone().count() as f64;
    let floor = (mean_load * 0.15_f64).ln() as f32;
    let highest = known.copied().reduce(f32::max)?;

    let place = |minute: i64| usize::try_from(minute - span.start).ok();
    let level = |minute| Some(levels.get(place(minute)?).copied()??.max(floor));
    let echoes: Vec<_> = span.clone().map(|minute| Echo::at(minute, horizon.into(), level)).collect();
    let echo = |minute| *echoes.get(place(minute)?)?;

    let mut lessons = Vec::with_capacity(levels.len());
    let mut trail = Trail::starting_at(level(span.start)?, UNKNOWN_UNREST);
    for (minute, level) in span.clone().filter_map(|minute| Some((minute, level(minute)?))) {
        if let Some(Echo { peak, .. }) = echo(minute) {
            let moment = Moment { level, trail, habits: Habits::at(minute, clock, echo) };
            lessons.push(Lesson { moment, peak, centre: level, spread: 0.0 });
        }
        trail = trail.then(level);
    }
    if lessons.len() < FEWEST_MOMENTS {
        return None;
    }

    let usual_unrest = Scale::of(lessons.iter().map(|lesson| lesson.moment.trail.unrest())).mean;
    let weights = weigh(&mut lessons, usual_unrest, fit_weights);
    let surprises = count_surprises(&lessons, &weights);
    let outlook = Outlook { horizon, moments: lessons.len() as u32, weights, floor, highest, usual_unrest, surprises };
    let rehearsals = rehearse(&outlook, &lessons);
    Some((outlook, rehearsals))
}

/// Fits the weights, and notes in each lesson the centre and the spread that they give it.
fn weigh(lessons: &mut [Lesson], usual_unrest: f32, fit_weights: bool) -> Weights {
    let grain = (usual_unrest * 0.3).max(0.002);
    let mut weights = Weights { grain, ..Weights::default() };
    weights.levels = Scale::of(lessons.iter().map(|lesson| lesson.peak));
    if fit_weights {
        let mut trend = LeastSquares::new();
        for Lesson { moment, peak, .. } in lessons.iter() {
            // A restless stretch misses by more, and would otherwise drown the calm ones.
            trend.add(
                &moment.trend_features(),
                peak - moment.level,
                (moment.trail.unrest() + usual_unrest + grain).powi(-2),
            );
        }
        weights.trend = trend.solve();
        let mut spread = LeastSquares::new();
        for lesson in lessons.iter_mut() {
            lesson.centre = weights.centre(&lesson.moment);
            let features = lesson.moment.spread_features(lesson.centre, weights.levels.mean, grain);
            spread.add(&features, ((lesson.peak - lesson.centre).abs() / grain + 0.5).ln(), 1.0);
        }
        weights.spread = spread.solve();
    } else {
        weights.spread[1..3].fill(0.5);
    }
    for lesson in lessons.iter_mut() {
        lesson.spread = weights.spread(&lesson.moment, lesson.centre);
    }
    weights.log_spreads = Scale::of(lessons.iter().map(|lesson| lesson.spread.ln()));
    weights
}

/// Each kind's own surprises, padded with everyone's, which are padded with the unknown.
fn count_surprises(lessons: &[Lesson], weights: &Weights) -> Box<[Surprises; KINDS]> {
    let mut counts = [[0.0; BINS]; KINDS];
    for Lesson { peak, centre, spread, .. } in lessons {
        let bin = bin_of((peak - centre) / spread) as usize;
        for (kind, share) in counts.iter_mut().zip(weights.kinds(*centre, *spread)) {
            kind[bin] += share;
        }
    }
    let padded = |counts: Surprises, padding: &Surprises, amount: f32| {
        let blurred = blur(counts);
        normalized(std::array::from_fn(|bin| blurred[bin] + amount * padding[bin]))
    };
    let all = padded(std::array::from_fn(|bin| counts.iter().map(|kind| kind[bin]).sum()), &unknown_surprises(), 60.0);
    Box::new(counts.map(|kind| padded(kind, &all, 200.0)))
}

/// Spreads each bin over its neighbours, the wider the fewer it holds: one rare spike says little
/// about the exact size of the next.
fn blur(counts: Surprises) -> Surprises {
    let mut blurred = [0.0; BINS];
    for (bin, count) in counts.into_iter().enumerate().filter(|(_, count)| *count > 0.0) {
        let reach = (8.0 / (1.0 + count).sqrt()) as usize;
        let around = bin.saturating_sub(reach)..(bin + reach + 1).min(BINS);
        let nearness = |other: usize| (reach + 1 - other.abs_diff(bin)) as f32;
        let total: f32 = around.clone().map(nearness).sum();
        for other in around {
            blurred[other] += count * nearness(other) / total;
        }
    }
    blurred
}

fn rehearse(outlook: &Outlook, lessons: &[Lesson]) -> Vec<Forecast> {
    let requests = |lesson: &Lesson| f64::from(lesson.peak.exp());
    let stride = lessons.iter().map(requests).sum::<f64>() / REHEARSALS as f64;
    let mut until_next = stride / 2.0;
    let mut forecasts = Vec::with_capacity(REHEARSALS);
    for lesson in lessons {
        until_next -= requests(lesson);
        while until_next < 0.0 {
            forecasts.push(outlook.forecast_at(lesson.centre, lesson.spread));
            until_next += stride;
        }
    }
    forecasts
}
