//! The four charts of a workload: load, latency, replicas and learnt capacity.

use std::ops::Range;

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use crate::advice::Advice;
use crate::advisor::{CurvePoint, MemorySummary};
use crate::dashboard::app::App;
use crate::dashboard::snapshot::{Series, Study};
use crate::dashboard::theme::{ACCENT, ADVISED, BAD, FAINT, GOOD, KEY, LOAD, STRONG, WARNING};
use crate::dashboard::trial::expect;
use crate::dashboard::widgets::{Plot, Stroke, centre, panel, round_up};
use crate::dashboard::words;
use crate::situation::Situation;
use crate::store::LogEntry;
use crate::units::{Measure, Percent, Seconds, Share};

/// The axis ends at this multiple of the limit, so that one timeout does not flatten all else.
const MOST_OVER_LIMIT: f64 = 2.0;

/// The stretch of time that is shown.
struct Window {
    seconds: Range<f64>,
    /// A value holds for this long. Beyond that, nothing was seen.
    hold: f64,
    /// The moment that is chosen in the advice log.
    marked: Option<Timestamp>,
}

impl Window {
    fn of(app: &App, study: &Study, marked: Option<Timestamp>) -> Self {
        let times = |at: Option<&(f64, _)>| at.map_or(0.0, |(time, _)| *time);
        let (first, last) = (times(study.load.first()), times(study.load.last()));
        let mut gaps: Vec<_> = study.load.array_windows().map(|[a, b]| b.0 - a.0).collect();
        gaps.sort_unstable_by(f64::total_cmp);
        let hold = 2.5 * gaps.get(gaps.len() / 2).map_or(1.0, |gap| gap.max(1.0));
        Self { seconds: last - app.span().0.min(last - first).max(60.0)..last + 1e-3, hold, marked }
    }

    /// The highest value within `stretch`, or else the one that still holds.
    fn value(&self, series: &Series, stretch: Range<f64>) -> Option<f64> {
        let [from, to] = [stretch.start, stretch.end].map(|edge| series.partition_point(|(time, _)| *time < edge));
        if from < to {
            return series[from..to].iter().filter_map(|(_, value)| *value).reduce(f64::max);
        }
        series[..from].last().filter(|(time, _)| stretch.start - time <= self.hold)?.1
    }

    fn peak(&self, series: &Series) -> Option<f64> {
        self.value(series, self.seconds.clone())
    }

    /// A plot with round times on its axis.
    fn plot<'a>(&self, buffer: &'a mut Buffer, area: Rect, top: f64, label: impl Fn(f64) -> String) -> Plot<'a> {
        let Range { start, end } = self.seconds;
        let mut plot = Plot::new(buffer, area, start..end, top).with_scale(label);
        if let Some(second) = self.marked.map(|time| time.as_second() as f64).filter(|at| self.seconds.contains(at)) {
            plot.rule(second, &words::time(self.marked, "%R"), KEY);
        }
        let least = (end - start) * 8.0 / f64::from(plot.width().max(1));
        let steps = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map(|minutes| f64::from(minutes * 60));
        let step = steps.into_iter().find(|step| *step >= least).unwrap_or(86_400.0);
        for tick in (start / step).ceil() as i64..=(end / step).floor() as i64 {
            let second = tick as f64 * step;
            plot.label(second, &words::time(Timestamp::from_second(second as i64).ok(), "%R"));
        }
        plot
    }
}

/// Draws all four, in two rows where the area is tall enough.
pub fn draw(app: &App, study: &Study, marked: Option<Timestamp>, area: Rect, buffer: &mut Buffer) {
    let halves = Layout::horizontal([Fill(1); 2]);
    let rows = if area.height >= 12 || area.width < 120 { Layout::vertical([Fill(1); 2]) } else { halves.clone() };
    let [[first, second], [third, fourth]] = area.layout::<2>(&rows).map(|half| half.layout(&halves));
    let window = Window::of(app, study, marked);
    load(study, &window, first, buffer);
    // CPU stands in for a latency that was never measured, as it does for the advisor.
    let is_proxied = study.log.iter().all(|entry| entry.latency.is_none()) && !study.log.is_empty();
    (if is_proxied { cpu } else { latency })(study, &window, second, buffer);
    replicas(study, &window, third, buffer);
    capacity(&study.memory, study.subject.situation(), &study.advice, fourth, buffer);
}

fn logged(study: &Study, value: impl Fn(&LogEntry) -> Option<f64>) -> Series {
    study.log.iter().map(|entry| (entry.time.as_second() as f64, value(entry))).collect()
}

fn say(buffer: &mut Buffer, area: Rect, why: &'static str) {
    centre(buffer, area, vec![Line::styled(why, FAINT)]);
}

fn limit_of(situation: &Situation) -> Option<Seconds> {
    situation.latency_sla().and_then(|sla| sla.limit).and_then(Measure::seconds)
}

fn latency_top(peak: f64, limit: Option<Seconds>) -> f64 {
    round_up(limit.map_or(peak, |Seconds(limit)| peak.clamp(1.1 * limit, MOST_OVER_LIMIT * limit)))
}

fn load(study: &Study, window: &Window, area: Rect, buffer: &mut Buffer) {
    let unit = study.unit;
    let now = study.load.last().and_then(|(_, load)| *load).map(|load| format!("{} {unit}", words::number(load)));
    let inner = panel(buffer, area, "Load", now.unwrap_or_default());
    let Some(peak) = window.peak(&study.load) else { return say(buffer, inner, "not measured") };
    let mut plot = window.plot(buffer, inner, round_up(peak), words::number);
    plot.curve(Stroke::Area, LOAD, |stretch| window.value(&study.load, stretch));
}

fn latency(study: &Study, window: &Window, area: Rect, buffer: &mut Buffer) {
    let (series, limit) = (logged(study, |entry| Some(entry.latency?.0)), limit_of(study.subject.situation()));
    let mut remark =
        Line::from(study.log.last().and_then(|entry| entry.latency).map_or_default(|now| format!("{now} ")));
    remark.extend(limit.map(|limit| Span::styled(format!("╌ limit {limit}"), BAD)));
    let inner = panel(buffer, area, "Latency", remark);
    let Some(peak) = window.peak(&series) else {
        return say(buffer, inner, if study.log.is_empty() { "not watched yet" } else { "not measured" });
    };
    let mut plot = window.plot(buffer, inner, latency_top(peak, limit), |value| Seconds(value).to_string());
    against_limit(&mut plot, limit.map(|limit| limit.0), |stretch| window.value(&series, stretch));
}

fn cpu(study: &Study, window: &Window, area: Rect, buffer: &mut Buffer) {
    let (series, label) = (logged(study, |entry| entry.cpu), |cpu| words::percent(Some(Percent(cpu))));
    let now = study.log.last().and_then(|entry| entry.cpu).map(label);
    let inner = panel(buffer, area, "CPU (no latency)", now.unwrap_or_default());
    let Some(peak) = window.peak(&series) else { return say(buffer, inner, "not measured") };
    let mut plot = window.plot(buffer, inner, round_up(peak.max(100.0)), label);
    plot.curve(Stroke::Line, ACCENT, |stretch| window.value(&series, stretch));
}

/// A curve that turns red from the limit on.
fn against_limit(plot: &mut Plot, limit: Option<f64>, of: impl Fn(Range<f64>) -> Option<f64>) {
    plot.curve(Stroke::Line, GOOD, &of);
    if let Some(limit) = limit {
        plot.level(limit, BAD);
        plot.tint_above(limit, BAD);
    }
}

fn replicas(study: &Study, window: &Window, area: Rect, buffer: &mut Buffer) {
    let legend = vec![Span::styled("⢕⢕ running  ", FAINT), Span::styled("⠒⠒ advised", ADVISED.bold())];
    let inner = panel(buffer, area, "Replicas", legend);
    let running = logged(study, |entry| Some(entry.current.into()));
    let advised = logged(study, |entry| Some(entry.advised.into()));
    let Some((most_running, most_advised)) = window.peak(&running).zip(window.peak(&advised)) else {
        return say(buffer, inner, "not watched yet");
    };
    let top = (round_up(most_running.max(most_advised) + 1.0) / 2.0).ceil() * 2.0;
    let mut plot = window.plot(buffer, inner, top, words::number);
    plot.curve(Stroke::Shade, FAINT, |stretch| window.value(&running, stretch));
    plot.curve(Stroke::Line, ADVISED.bold(), |stretch| window.value(&advised, stretch));
}

/// Latency against the load on each replica; where latency is not measured, the share of time over the proxy.
pub fn capacity(memory: &MemorySummary, situation: &Situation, advice: &Advice, area: Rect, buffer: &mut Buffer) {
    let carried = memory.capacity.zip(memory.unit).map(|(each, unit)| format!("{} {unit} each", words::number(each)));
    let has_latency = memory.curve.iter().any(|point| point.latency.is_some());
    let title = match memory.unit.filter(|_| area.width >= 84) {
        Some(unit) if has_latency => format!("Capacity: latency by {unit} on each replica"),
        Some(unit) => format!("Capacity: violations by {unit} on each replica"),
        None => "Capacity".to_owned(),
    };
    let inner = panel(
        buffer,
        area,
        &title,
        carried.map_or(Line::styled("still learning", FAINT), |text| Line::styled(text, WARNING)),
    );
    let [first, .., last] = memory.curve[..] else { return say(buffer, inner, "not learnt yet") };
    let height = |(latency, violations): (Option<Seconds>, Share)| {
        if has_latency { Some(latency?.0) } else { Some(violations.0) }
    };
    let seen = |point: &CurvePoint| height((point.latency, point.violation_rate));
    let (peak, limit) =
        (memory.curve.iter().filter_map(seen).fold(0.0, f64::max), limit_of(situation).filter(|_| has_latency));

    let load = advice.plan.map(|plan| plan.load / f64::from(situation.replicas.serving().max(1)));
    // Far beyond the capacity there is only a plateau of timeouts.
    let farthest = memory.capacity.map_or(last.load, |each| last.load.clamp(each, 1.4 * each));
    let end = round_up(1.02 * farthest.max(load.unwrap_or(first.load)));
    let label = |value| if has_latency { Seconds(value).to_string() } else { Share(value).to_string() };
    let mut plot = Plot::new(buffer, inner, 0.0..end, latency_top(peak, limit)).with_scale(label);
    against_limit(&mut plot, limit.map(|limit| limit.0), |stretch| {
        expect(&memory.curve, stretch.start).and_then(height)
    });
    if let Some(each) = memory.capacity {
        plot.rule(each, &words::number(each), WARNING);
    }
    for load in [0.0, end / 2.0, end] {
        plot.label(load, &words::number(load));
    }
    let latency = situation.latency_sla().and_then(|sla| sla.value).filter(|_| has_latency);
    if let Some((load, latency)) = load.zip(latency) {
        plot.point(load, latency.value, "here", STRONG);
    }
}
