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
const REHEARSALS: usize = 256;

/// The forecast of a past moment, the peak that followed, and the share of all requests that it stands for.
pub struct Rehearsal {
    pub forecast: Forecast,
    pub peak: f32,
    pub share: f32,
}

/// Fits an outlook of `horizon` minutes, for a workload that may miss `budget` of its requests.
/// With a day or more of demand, also returns its forecasts for a sample of past moments.
pub fn fit(
    demand: &Demand,
    horizon: u8,
    clock: &Clock,
    fit_weights: bool,
    budget: f32,
) -> Option<(Outlook, Option<Vec<Rehearsal>>)> {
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
    let standby = standby(&lessons, axis, budget, horizon);
    let outlook =
        Outlook { standby, horizon, moments: moments as u32, axis, weights, tail: odds, highest, usual_unrest };
    // On a shorter past, one spike would call for standing guard for hours, and none for carelessness.
    let rehearsals = outlook.spans_a_day().then(|| rehearse(&outlook, &lessons));
    Some((outlook, rehearsals))
}

/// The load that a fleet must always be ready for, if sudden jumps are to cost at most `budget` of the requests.
fn standby(lessons: &[Lesson], axis: Axis, budget: f32, horizon: u8) -> f32 {
    let loads = lessons
        .iter()
        .map(|lesson| ([lesson.moment.height, lesson.peak].map(|height| axis.load(height)), lesson.minutes));
    let mut affordable = budget * loads.clone().map(|([load, _], minutes)| load * minutes).sum::<f32>();
    let mut jumps: Vec<_> =
        loads.filter(|([load, peak], _)| *peak > 2.0 * load).map(|([_, peak], minutes)| (peak, minutes)).collect();
    jumps.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    // Each jump shows in `horizon` lessons, and one that came once or twice is not worth waiting for.
    let too_dear = jumps.into_iter().enumerate().find(|(rank, (peak, minutes))| {
        affordable -= peak * minutes;
        affordable < 0.0 && *rank >= 2 * usize::from(horizon)
    });
    too_dear.map_or(0.0, |(_, (peak, _))| peak)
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

/// Draws moments by their load and by how much their peak surprised, since those decide the share of requests that miss.
fn rehearse(outlook: &Outlook, lessons: &[Lesson]) -> Vec<Rehearsal> {
    let load = |height| outlook.axis.load(height);
    let requests: f32 = lessons.iter().map(|lesson| load(lesson.moment.height) * lesson.minutes).sum();
    let stake = |Lesson { ladder, peak, minutes, .. }: &Lesson| {
        minutes * load(*peak) * ((peak - ladder.centre) / ladder.spread).clamp(0.1, 5.0).powi(2)
    };
    let stride = lessons.iter().map(stake).sum::<f32>() / REHEARSALS as f32;
    let mut until_next = stride / 2.0;
    let drawn = lessons.iter().filter_map(|lesson| {
        until_next -= stake(lesson);
        let draws = (-until_next / stride).ceil().max(0.0);
        until_next += draws * stride;
        (draws > 0.0).then(|| Rehearsal {
            forecast: outlook.forecast_at(&lesson.moment, lesson.ladder, 0.0),
            peak: load(lesson.peak),
            share: draws * stride / stake(lesson) * lesson.minutes * load(lesson.peak) / requests,
        })
    });
    drawn.collect()
}
