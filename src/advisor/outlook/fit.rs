//! Fitting an outlook to a demand series.

use super::axis::Axis;
use super::forecast::Ladder;
use super::habit::{Echo, Habits};
use super::moment::{Moment, Trail};
use super::regression::LeastSquares;
use super::tail::{Lesson, Tail};
use super::{Clock, Forecast, Outlook, Scale, UNKNOWN_UNREST, Weights};
use crate::advisor::demand::Demand;

/// With fewer moments than this, weights would fit the noise.
const FEWEST_MOMENTS: usize = 120;
/// A long series is stood for by about this many of its ordinary moments, and all its startling ones.
const LESSONS: f32 = 6000.0;
/// How many past moments stand for all of them when the price is set.
const REHEARSALS: usize = 192;

/// The forecast of a past moment, and how many minutes it stands for.
pub struct Rehearsal {
    pub forecast: Forecast,
    pub minutes: f32,
}

/// Fits an outlook of `horizon` minutes. Also returns its forecasts for a sample of past moments.
pub fn fit(demand: &Demand, horizon: u8, clock: &Clock, fit_weights: bool) -> Option<(Outlook, Vec<Rehearsal>)> {
    let span = demand.span();
    let levels: Vec<_> = span.clone().map(|minute| demand.level(minute)).collect();
    let known = levels.iter().flatten();
    let axis =
        Axis::around(known.clone().map(|level| f64::from(level.exp())).sum::<f64>() / known.clone().count() as f64);
    let highest = axis.height(known.copied().reduce(f32::max)?);
    let heights: Vec<_> = levels.iter().map(|level| level.map(|level| axis.height(level))).collect();

    let place = |minute: i64| usize::try_from(minute - span.start).ok();
    let height = |minute| *heights.get(place(minute)?)?;
    let echoes: Vec<_> = span.clone().map(|minute| Echo::at(minute, horizon.into(), height)).collect();
    let echo = |minute| *echoes.get(place(minute)?)?;
    let moments = echoes.iter().flatten().count();
    if moments < FEWEST_MOMENTS {
        return None;
    }

    let mut lessons = Vec::new();
    let mut trail = Trail::starting_at(height(span.start)?, UNKNOWN_UNREST);
    for (minute, height) in span.clone().filter_map(|minute| Some((minute, height(minute)?))) {
        if let Some(Echo { peak, .. }) = echo(minute) {
            let startle = ((peak - height.min(trail.averages[1])) / (trail.unrest() + 0.01) / 2.0).max(1.0);
            let share = (startle * startle * LESSONS / moments as f32).min(1.0);
            if lot(minute) < share {
                let moment = Moment { height, trail, habits: Habits::at(minute, clock, echo) };
                let ladder = Ladder { centre: height, spread: 0.0, top: 0.0 };
                lessons.push(Lesson { moment, ladder, peak, minutes: share.recip() });
            }
        }
        trail = trail.then(height);
    }

    let usual_unrest = Scale::of(lessons.iter().map(|lesson| (lesson.moment.trail.unrest(), lesson.minutes))).mean;
    let peaks = Scale::of(lessons.iter().map(|lesson| (lesson.peak, lesson.minutes)));
    let weights = weigh(&lessons, usual_unrest, peaks.mean, fit_weights);
    for lesson in &mut lessons {
        lesson.ladder = weights.ladder(&lesson.moment, highest);
    }
    let mut odds = Tail::of(&lessons, peaks);
    if fit_weights {
        odds.fit(&lessons);
    }
    let outlook = Outlook { horizon, moments: moments as u32, axis, weights, tail: odds, highest, usual_unrest };
    let rehearsals = rehearse(&outlook, &lessons);
    Some((outlook, rehearsals))
}

/// A number from 0 to 1 that is the same for a minute every time, and follows no position of the clock.
fn lot(minute: i64) -> f32 {
    ((minute as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as f32 / (1 << 24) as f32
}

fn weigh(lessons: &[Lesson], usual_unrest: f32, typical_height: f32, fit_weights: bool) -> Weights {
    let grain = (usual_unrest * 0.3).max(0.002);
    let mut weights = Weights { typical_height, grain, ..Weights::default() };
    if !fit_weights {
        weights.spread[1..3].fill(0.5);
        return weights;
    }
    let mut trend = LeastSquares::new();
    for Lesson { moment, peak, minutes, .. } in lessons {
        // A restless stretch misses by more, and would otherwise drown the calm ones.
        let weight = minutes * (moment.trail.unrest() + usual_unrest + grain).powi(-2);
        trend.add(&moment.trend_features(), peak - moment.height, weight);
    }
    weights.trend = trend.solve();
    let mut spread = LeastSquares::new();
    for Lesson { moment, peak, minutes, .. } in lessons {
        let centre = weights.centre(moment);
        let features = moment.spread_features(centre, typical_height, grain);
        spread.add(&features, ((peak - centre).abs() / grain + 0.5).ln(), *minutes);
    }
    weights.spread = spread.solve();
    weights
}

/// Draws moments by the load that was expected of them, since busy ones decide the share of requests that miss.
fn rehearse(outlook: &Outlook, lessons: &[Lesson]) -> Vec<Rehearsal> {
    let expected = |Lesson { ladder, .. }: &Lesson| (ladder.centre + ladder.spread).exp();
    let stride = lessons.iter().map(|lesson| expected(lesson) * lesson.minutes).sum::<f32>() / REHEARSALS as f32;
    let mut until_next = stride / 2.0;
    let drawn = lessons.iter().filter_map(|lesson| {
        until_next -= expected(lesson) * lesson.minutes;
        let draws = (-until_next / stride).ceil().max(0.0);
        until_next += draws * stride;
        (draws > 0.0).then(|| Rehearsal {
            forecast: outlook.forecast_at(&lesson.moment, lesson.ladder, 0.0),
            minutes: draws * stride / expected(lesson),
        })
    });
    drawn.collect()
}
