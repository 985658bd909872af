//! What if: the knobs, and the advice and the ranking that follow from them.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{advice, charts, precedents, why};
use crate::dashboard::app::App;
use crate::dashboard::theme::{ACCENT, FAINT, PLAIN, WARNING};
use crate::dashboard::trial::{Answer, Knob, Trial};
use crate::dashboard::widgets::{Column, Table, panel, slider};
use crate::dashboard::words;
use crate::situation::Situation;

const KNOBS: [Column; 3] =
    [Column::left("", 14), Column::picture("", 5).up_to(u16::MAX).optional(1), Column::right("", 5)];
const FACTS: [&str; 4] = ["load", "CPU", "SLA", "advice"];

pub fn draw(app: &App, trial: &Trial, area: Rect, buffer: &mut Buffer) {
    let Trial { before, after, .. } = trial;
    let knobs_height = app.knobs.all().len() as u16 + 2;
    let is_tall = area.height >= 36 && !app.is_zoomed;
    let upper_height = if app.is_zoomed {
        7
    } else if is_tall {
        knobs_height + 9
    } else {
        knobs_height.min(area.height * 3 / 4)
    };
    let [upper, lower] = area.layout(&Layout::vertical([Length(upper_height), Fill(1)]));
    let [left, right] = upper.layout(&Layout::horizontal([Fill(2), Fill(3)]));
    let [knobs, under_knobs] = left.layout(&Layout::vertical([Length(knobs_height), Fill(1)]));
    let [outcome, ranking] = right.layout(&Layout::vertical([Length(7), Fill(1)]));
    let (reasons, chart) = if is_tall { (under_knobs, lower) } else { (lower, Rect::ZERO) };

    draw_knobs(app, &before.situation, panel(buffer, knobs, "Suppose", Line::styled("not stored", FAINT)), buffer);
    let columns = [Column::left("", 6), Column::left("AS IT IS", 10).up_to(32), Column::left("WHAT IF", 10).up_to(32)];
    let (real, supposed) = (facts(before), facts(after));
    Table::new(panel(buffer, outcome, "Advice", ""), columns)
        .draw(buffer, FACTS.len(), None, |at| [Line::styled(FACTS[at], FAINT), real[at].clone(), supposed[at].clone()]);
    precedents::draw(&after.precedents, Some(&before.precedents), None, panel(buffer, ranking, "Ranking", ""), buffer);
    advice::reasons("Reasons", &after.advice, &after.situation, reasons, buffer);
    charts::capacity(&trial.memory, &after.situation, &after.advice, chart, buffer);
}

fn draw_knobs(app: &App, real: &Situation, area: Rect, buffer: &mut Buffer) {
    let (knobs, all, table) = (&app.knobs, app.knobs.all(), Table::new(area, KNOBS));
    let (weights, usual) = (knobs.weights.terms().named(), app.data.knowledge.weights.terms().named());
    let heaviest = weights.iter().map(|(_, weight)| *weight).fold(0.5, f64::max);
    let current = real.replicas.current;
    table.draw(buffer, all.len(), Some(app.row), |at| {
        // The real load and count are in the middle of their tracks, and no value runs off the end.
        let centred = |ratio: f64| ratio / (ratio + 1.0);
        let (name, share, value, is_changed) = match all[at] {
            Knob::Load => (
                "Load".to_owned(),
                centred(f64::from(knobs.load) / 100.0),
                format!("{}%", knobs.load),
                knobs.load != 100,
            ),
            Knob::Replicas => {
                let count = knobs.replicas.unwrap_or(current);
                (
                    "Replicas".to_owned(),
                    centred(f64::from(count) / f64::from(current.max(1))),
                    count.to_string(),
                    count != current,
                )
            }
            Knob::Weight(term) => {
                let (name, weight) = weights[term];
                (why::label(name), weight / heaviest, format!("×{weight:.2}"), (weight - usual[term].1).abs() > 1e-9)
            }
        };
        let (text, handle) = if is_changed { (WARNING.bold(), WARNING) } else { (PLAIN, ACCENT) };
        let text = if matches!(all[at], Knob::Weight(_)) { text } else { text.bold() };
        [Line::styled(name, text), slider(share, table.widths[1], handle), Line::styled(value, text)]
    });
}

fn facts(Answer { situation, advice, .. }: &Answer) -> [Line<'static>; 4] {
    let replicas = advice.replicas;
    let sla = match advice.sla {
        None => Line::styled("○ unknown", FAINT),
        known => Line::from(vec![words::state(known), format!(" {}", words::latency(situation)).into()]),
    };
    let load = situation.load.requests_per_second.map(words::requests);
    let basis = Span::styled(format!(" {}", advice::basis(advice)), FAINT);
    [
        words::known(load).into(),
        format!("{} on {}", words::cpu(situation), replicas.current).into(),
        sla,
        Line::from(vec![words::target(replicas.current, replicas.recommended), basis]),
    ]
}
