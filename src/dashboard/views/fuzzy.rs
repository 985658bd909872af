//! Fuzzy: the controller's inputs in their sets, the rules that fired, and the output set with its centroid.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use strum::VariantArray;

use super::{is_wide, surface};
use crate::dashboard::app::App;
use crate::dashboard::snapshot::Study;
use crate::dashboard::theme::{ACCENT, ADVISED, FAINT, STRONG, WARNING};
use crate::dashboard::widgets::{Column, Plot, Stroke, Table, bar, centre, panel};
use crate::fuzzy::{Change, FiredRule, Fleet, Inference, Inputs, Level};

pub fn draw(app: &App, study: &Study, area: Rect, buffer: &mut Buffer) {
    let Some(inference) = &study.inference else {
        let inner = panel(buffer, area, "Fuzzy", "");
        let why = ["The controller has no input here.", "It needs replicas, and their CPU in percent."];
        return centre(buffer, inner, why.map(Line::from).to_vec());
    };
    let [upper, lower] = area.layout(&Layout::vertical([Length((area.height / 3 - 1).max(3)), Fill(1)]));
    let [left, map] = lower.layout(&Layout::horizontal([Fill(1), Length(area.width * 4 / 9)]));
    let rules_height = (inference.fired.len() as u16 + 3).max(7).min(left.height / 2 + 1);
    let [rules, output] = left.layout(&Layout::vertical([Length(rules_height), Fill(1)]));
    let chosen = inference.fired.get(app.row).or(inference.fired.last());

    draw_inputs(&inference.inputs, chosen, upper, buffer);
    let role = if study.advice.fuzzy.is_some() { "they gave this advice" } else { "not used this time" };
    draw_rules(
        &inference.fired,
        app.row,
        is_wide(area),
        panel(buffer, rules, "Fired rules", Line::styled(role, WARNING)),
        buffer,
    );
    draw_output(inference, output, buffer);
    surface::draw(&app.data.knowledge.rules, &inference.inputs, map, buffer);
}

/// One input axis.
struct Axis<'a, T> {
    title: &'static str,
    range: Range<f64>,
    input: f64,
    /// The input as it is written.
    text: String,
    code: fn(T) -> &'static str,
    membership: &'a dyn Fn(T, f64) -> f64,
    /// The set that the chosen rule asks about.
    chosen: Option<T>,
}

fn draw_inputs(inputs: &Inputs, chosen: Option<&FiredRule>, area: Rect, buffer: &mut Buffer) {
    let [cpu, packets, replicas] = area.layout(&Layout::horizontal([Fill(1); 3]));
    let level = |title, input: f64, chosen| {
        let text = format!("{input:.2}");
        Axis { title, range: 0.0..1.0, input, text, code: Level::code, membership: &Level::membership, chosen }
    };
    level("CPU", inputs.x_cpu, chosen.map(|rule| rule.cpu)).draw(cpu, buffer);
    level("Packets", inputs.x_packets, chosen.map(|rule| rule.packets)).draw(packets, buffer);
    let count = Axis {
        title: "Count",
        range: 1.0..f64::from(inputs.max_replicas.max(2)),
        input: inputs.replicas.into(),
        text: inputs.replicas.to_string(),
        code: Fleet::code,
        membership: &|set: Fleet, count| set.membership(count, inputs.max_replicas),
        chosen: chosen.map(|rule| rule.replicas),
    };
    count.draw(replicas, buffer);
}

impl<T: VariantArray + Copy + PartialEq> Axis<'_, T> {
    fn draw(self, area: Rect, buffer: &mut Buffer) {
        let Self { title, range, input, text, code, membership, chosen } = self;
        let held: Vec<_> =
            T::VARIANTS.iter().map(|set| (*set, membership(*set, input))).filter(|(_, degree)| *degree > 0.0).collect();
        let degrees: Vec<_> = held.iter().map(|(set, degree)| format!("{} {degree:.1}", code(*set))).collect();
        let inner = panel(buffer, area, title, Line::styled(degrees.join(" "), ACCENT));
        // The room above 1 is for the sets' names.
        let top = f64::from(inner.height.max(2)) / (f64::from(inner.height.max(2)) - 1.1);
        let mut plot = Plot::new(buffer, inner, range.clone(), top);
        let mut sets: Vec<_> = T::VARIANTS.iter().copied().enumerate().collect();
        sets.sort_by_key(|(_, set)| (membership(*set, input) > 0.0, Some(*set) == chosen));
        for (place, set) in sets {
            let style = match (Some(set) == chosen, membership(set, input) > 0.0) {
                (true, _) => ADVISED.bold(),
                (_, true) => ACCENT,
                _ => FAINT,
            };
            plot.curve(Stroke::Line, style, |x| {
                Some(membership(set, x.start.midpoint(x.end))).filter(|degree| *degree > 0.0)
            });
            let share = place as f64 / (T::VARIANTS.len() - 1) as f64;
            plot.mark(range.start + share * (range.end - range.start), top, Span::styled(code(set), style));
        }
        plot.rule(input, &format!("▲{text}"), WARNING.bold());
        for (_, degree) in held {
            plot.mark(input, degree, Span::styled("●", WARNING.bold()));
        }
        for end in [range.start, range.end] {
            plot.label(end, &end.to_string());
        }
    }
}

fn draw_rules(fired: &[FiredRule], cursor: usize, in_words: bool, area: Rect, buffer: &mut Buffer) {
    let width = if in_words { 10 } else { 3 };
    let columns = [
        Column::right("#", 2),
        Column::left(if in_words { "IF CPU IS" } else { "CPU" }, width),
        Column::left(if in_words { "PACKETS" } else { "PKT" }, width),
        Column::left(if in_words { "COUNT" } else { "N" }, if in_words { 7 } else { 1 }),
        Column::left("THEN", 12),
        Column::picture("STRENGTH", 8).up_to(u16::MAX).optional(1),
        Column::right("", 4),
    ];
    let table = Table::new(area, columns);
    table.draw(buffer, fired.len(), Some(cursor), |at| {
        let FiredRule { rule, cpu, packets, replicas, delta, strength } = fired[at];
        let named = |words: String, code: &'static str| if in_words { Line::from(words) } else { Line::from(code) };
        [
            Line::styled(rule.to_string(), FAINT),
            named(cpu.to_string(), cpu.code()),
            named(packets.to_string(), packets.code()),
            named(replicas.to_string(), replicas.code()),
            Line::styled(delta.to_string(), STRONG),
            bar(strength, table.widths[5], ACCENT),
            format!("{strength:.2}").into(),
        ]
    });
}

fn draw_output(inference: &Inference, area: Rect, buffer: &mut Buffer) {
    let Inference { inputs, delta, next, .. } = inference;
    let inner = panel(buffer, area, "Output set", format!("centroid {delta:+.2}, so {next}"));
    let step = f64::from(inputs.max_step);
    let mut plot = Plot::new(buffer, inner, -step..step, 1.0);
    for set in Change::VARIANTS.iter().filter(|_| inner.height >= 8) {
        plot.curve(Stroke::Line, FAINT, |x| {
            Some(set.membership(x.start, inputs.max_step)).filter(|degree| *degree > 0.0)
        });
    }
    plot.curve(Stroke::Area, ADVISED, |x| Some(inference.output_set(x.start)).filter(|degree| *degree > 0.0));
    for (place, set) in (-3..).zip(Change::VARIANTS).filter(|_| inner.height >= 8) {
        plot.mark(f64::from(place) * step / 4.0, 1.0, Span::styled(set.code(), FAINT));
    }
    plot.rule(*delta, &format!("▲{delta:+.2}"), WARNING.bold());
    for (at, label) in [(-step, format!("{:+}", -step)), (0.0, "0".to_owned()), (step, format!("{step:+}"))] {
        plot.label(at, &label);
    }
}
