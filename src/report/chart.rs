//! Charts as inline SVG.

use std::error::Error;
use std::ops::Range;

use jiff::Timestamp;
use maud::{Html, html};
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::units::{Amount, Share};

const WIDTH: u32 = 960;
/// A line is drawn through at most this many points, which keeps a page small however long its history.
const MOST_POINTS: i64 = 480;
/// The times between ticks that look round, in seconds.
const TICKS: [i64; 12] = [60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200, 86_400, 172_800, 604_800, 5_184_000];
/// Shares below this are drawn at it, since a logarithmic axis has no zero.
const SMALLEST_SHARE: f64 = 1e-4;
const GRID: RGBColor = RGBColor(0xe2, 0xe6, 0xea);
const INK: RGBColor = RGBColor(0x5b, 0x65, 0x70);

/// Colours that stay apart for readers who see colour differently (Okabe and Ito's palette).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Colour(RGBColor);

impl Colour {
    /// For what was observed.
    pub const GREY: Self = Self(RGBColor(0x55, 0x55, 0x55));
    /// For the advisor.
    pub const BLUE: Self = Self(RGBColor(0x00, 0x72, 0xb2));
    /// For limits.
    pub const RED: Self = Self(RGBColor(0xd5, 0x5e, 0x00));
    pub const ORANGE: Self = Self(RGBColor(0xe6, 0x9f, 0x00));
    pub const GREEN: Self = Self(RGBColor(0x00, 0x9e, 0x73));
    pub const SKY: Self = Self(RGBColor(0x56, 0xb4, 0xe9));
    pub const PINK: Self = Self(RGBColor(0xcc, 0x79, 0xa7));
    pub const BROWN: Self = Self(RGBColor(0x8c, 0x56, 0x4b));
}

/// One series over time.
#[derive(Debug, Clone)]
pub struct Line {
    /// Its name in the legend.
    pub name: String,
    /// Its colour.
    pub colour: Colour,
    /// Its values in time order. NaN, or a long wait for the next, breaks the line.
    pub points: Vec<(Timestamp, f64)>,
}

impl Line {
    /// The unbroken stretches, with the points of each `interval` seconds averaged.
    fn stretches(&self, interval: i64) -> Vec<Vec<(i64, f64)>> {
        let known = self.points.iter().filter(|(_, value)| value.is_finite());
        let known: Vec<_> = known.map(|(time, value)| (time.as_second(), *value)).collect();
        let mean = |points: &[(i64, f64)]| {
            (points[0].0, points.iter().map(|point| point.1).sum::<f64>() / points.len() as f64)
        };
        let means: Vec<_> = known.chunk_by(|a, b| a.0 / interval == b.0 / interval).map(mean).collect();
        let mut waits: Vec<_> = means.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        waits.sort_unstable();
        let longest = waits.get(waits.len() / 2).map_or(0, |usual| 3 * usual);
        means.chunk_by(|a, b| b.0 - a.0 <= longest).map(<[_]>::to_vec).collect()
    }
}

/// Lines over time, from zero up.
#[derive(Debug, Clone)]
pub struct TimeChart {
    /// Its caption.
    pub title: String,
    /// The times that it covers.
    pub period: Range<Timestamp>,
    /// Writes a value on the axis.
    pub label: fn(f64) -> String,
    /// A limit to draw across it. The axis ends at three times this, so that spikes do not flatten the rest.
    pub limit: Option<f64>,
    /// The series.
    pub lines: Vec<Line>,
}

impl TimeChart {
    /// The chart with its caption and legend.
    pub fn render(&self) -> Html {
        let seconds = self.period.start.as_second()..self.period.end.as_second().max(self.period.start.as_second() + 1);
        let span = seconds.end - seconds.start;
        let lines: Vec<_> =
            self.lines.iter().map(|line| (line.colour, line.stretches(span / MOST_POINTS + 1))).collect();
        let highest =
            lines.iter().flat_map(|(_, stretches)| stretches.iter().flatten()).fold(0.0, |top, p| p.1.max(top));
        let top = 1.05 * self.limit.map_or(highest, |limit| highest.clamp(limit, 3.0 * limit)).max(1e-6);
        let tick = TICKS.into_iter().find(|tick| span / tick <= 8).unwrap_or(span / 8);
        let ticks = (seconds.start / tick + 1..=seconds.end / tick).map(|count| count * tick).collect();
        let format = if tick >= 86_400 { "%b %-d" } else { "%b %-d %H:%M" };
        let time = |second: &i64| Timestamp::from_second(*second).unwrap_or_default().strftime(format).to_string();

        let legend = self.lines.iter().map(|line| (line.name.as_str(), line.colour));
        figure(&self.title, legend.chain(self.limit.map(|_| ("limit", Colour::RED))), 200, |area| {
            let mut chart = frame(area, 24).build_cartesian_2d(seconds.clone().with_key_points(ticks), 0.0..top)?;
            let label = |value: &f64| (self.label)(*value);
            let mut mesh = chart.configure_mesh();
            mesh.max_light_lines(0).bold_line_style(GRID).axis_style(GRID).label_style(lettering());
            mesh.y_labels(5).x_label_formatter(&time).y_label_formatter(&label).draw()?;
            if let Some(limit) = self.limit {
                chart.draw_series(LineSeries::new([(seconds.start, limit), (seconds.end, limit)], Colour::RED.0))?;
            }
            for (colour, stretch) in
                lines.iter().flat_map(|(colour, stretches)| stretches.iter().map(move |s| (colour, s)))
            {
                let points = stretch.iter().map(|&(second, value)| (second, value.min(top)));
                chart.draw_series(LineSeries::new(points, colour.0.mix(0.85).stroke_width(2)))?;
            }
            Ok(())
        })
    }
}

/// One policy on the chart of cost against violations.
#[derive(Debug, Clone)]
pub struct Mark {
    /// Its name in the legend.
    pub name: String,
    /// Its colour.
    pub colour: Colour,
    /// Its replica-hours and violation share.
    pub at: (f64, f64),
}

/// Replica-hours against the violation share: the `marks`, the stock HPA's `curve`, and the SLA's `allowance`.
pub fn cost_chart(marks: &[Mark], curve: &[(f64, f64)], allowance: Share) -> Html {
    let hours = || marks.iter().map(|mark| mark.at.0);
    let hours = 0.8 * hours().fold(f64::INFINITY, f64::min)..1.15 * hours().fold(0.0, f64::max);
    let shown = |(hours, share): (f64, f64)| (hours, share.max(SMALLEST_SHARE));
    let lines =
        [(!curve.is_empty()).then_some(("stock HPA at other targets", Colour::ORANGE)), Some(("allowed", Colour::RED))];
    let legend = marks.iter().map(|mark| (mark.name.as_str(), mark.colour)).chain(lines.into_iter().flatten());
    figure("", legend, 380, |area| {
        let mut chart = frame(area, 44).build_cartesian_2d(hours.clone(), (0.7 * SMALLEST_SHARE..1.3).log_scale())?;
        let (cost, share) = (|hours: &f64| Amount(*hours).to_string(), |share: &f64| Share(*share).to_string());
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(GRID).axis_style(GRID).label_style(lettering());
        mesh.x_desc("replica-hours").y_desc("requests over the limit").y_labels(5);
        mesh.x_label_formatter(&cost).y_label_formatter(&share).draw()?;
        chart.draw_series(LineSeries::new([(hours.start, allowance.0), (hours.end, allowance.0)], Colour::RED.0))?;
        let curve = curve.iter().copied().filter(|point| hours.contains(&point.0)).map(shown);
        chart.draw_series(LineSeries::new(curve, Colour::ORANGE.0.mix(0.6).stroke_width(2)))?;
        // A mark grows by a ring for each later one that lies on it, so that all of them show.
        let pixels: Vec<_> = marks.iter().map(|mark| chart.backend_coord(&shown(mark.at))).collect();
        chart.draw_series(marks.iter().zip(&pixels).enumerate().map(|(index, (mark, (x, y)))| {
            let above = pixels[index + 1..].iter().filter(|other| (other.0 - x).abs().max((other.1 - y).abs()) < 5);
            Circle::new(shown(mark.at), 6 + 3 * above.count() as u32, mark.colour.0.filled())
        }))?;
        Ok(())
    })
}

type Area<'svg> = DrawingArea<SVGBackend<'svg>, Shift>;

fn lettering() -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(&INK)
}

fn frame<'a, 'svg>(area: &'a Area<'svg>, below: u32) -> ChartBuilder<'a, 'a, SVGBackend<'svg>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin(8).margin_right(40).x_label_area_size(below).y_label_area_size(70);
    builder
}

fn figure<'a>(
    title: &str,
    legend: impl Iterator<Item = (&'a str, Colour)>,
    height: u32,
    draw: impl FnOnce(&Area) -> Result<(), Box<dyn Error>>,
) -> Html {
    let mut svg = String::new();
    let drawn = draw(&SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area());
    html! {
        figure {
            figcaption {
                @if !title.is_empty() { strong { (title) } }
                @for (name, Colour(RGBColor(red, green, blue))) in legend {
                    span { i style=(format!("background: #{red:02x}{green:02x}{blue:02x}")) {} (name) }
                }
            }
            // Only numbers, dates and fixed words reach the SVG.
            @match drawn {
                Ok(()) => (Html::from_already_escaped(svg)),
                Err(error) => p { "The chart could not be drawn: " (error) },
            }
        }
    }
}
