//! Fleet: every workload, most urgent first.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{advice, charts, is_wide};
use crate::advice::{Basis, Counts};
use crate::dashboard::app::App;
use crate::dashboard::snapshot::Snapshot;
use crate::dashboard::theme::{self, FADED, FAINT, LOAD};
use crate::dashboard::widgets::{Column, Table, panel, sparkline};
use crate::dashboard::words;
use crate::situation::SlaState;
use crate::store::Latest;
use crate::text::counted;

const SPARKLINE: usize = 7;

pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) {
    let rows = &app.roster.rows;
    // The panels below take what the list leaves, and a quarter at least.
    let spare = area.height.saturating_sub(rows.len().min(1000) as u16 + 3);
    let below = match area.height {
        height if app.is_zoomed => height * 2 / 3,
        ..16 => 0,
        height => spare.max(height / 4 + 1),
    };
    let [list, below] = area.layout(&Layout::vertical([Fill(1), Length(below)]));

    let title = match app.roster.search.as_str() {
        "" => counted(rows.len(), "workload"),
        search => format!("{} of {} with “{}”", rows.len(), app.data.workloads().len(), words::safe(search)),
    };
    let longest = rows.iter().map(|latest| latest.advice.workload.len() + latest.advice.cluster.len() + 3).max();
    let columns = [
        Column::left("SLA", 9),
        Column::left("WORKLOAD", 16).up_to(longest.unwrap_or(0).min(60) as u16),
        Column::right("NOW", 4),
        Column::right("HPA", 4).optional(1),
        Column::right("ADVICE", 6),
        Column::left("BASIS", 5).optional(3),
        Column::right("CONF", 4).optional(4),
        Column::picture("LOAD", 12).up_to(40).optional(2),
        Column::right("REQ/S", 5).optional(5),
        Column::right("LATENCY", 7).optional(6),
        Column::right("CPU", 4).optional(7),
        Column::left("REASON", 24).up_to(u16::MAX).optional(8),
    ];
    let table = Table::new(panel(buffer, list, &title, summary(app)), columns);
    table.draw(buffer, rows.len(), Some(app.roster.cursor), |at| row(&app.data, &rows[at], table.widths[SPARKLINE]));

    let Some(selected) = app.roster.selected() else { return };
    let is_stacked = !app.is_zoomed && below.height >= if is_wide(area) { 16 } else { 12 };
    let text_height = if is_stacked { 6 } else { below.height };
    let [mut text, mut drawn] = below.layout(&Layout::vertical([Length(text_height), Fill(1)]));
    if drawn.is_empty() && is_wide(area) && !app.is_zoomed {
        [text, drawn] = below.layout(&Layout::horizontal([Fill(1), Fill(2)]));
    }
    advice::reasons(&words::workload(&selected.situation), &selected.advice, &selected.situation, text, buffer);
    if let Some(study) = app.study().filter(|_| !drawn.is_empty()) {
        charts::draw(app, study, None, drawn, buffer);
    }
    if app.data.staleness(selected.advice.time).is_some() {
        buffer.set_style(below, FADED);
    }
}

/// How many SLAs are in each state, and the replicas in all. Stale advice is counted apart.
fn summary(app: &App) -> Line<'static> {
    let all = app.roster.rows.iter().map(|latest| &latest.advice);
    let (fresh, stale): (Vec<_>, Vec<_>) = all.partition(|advice| app.data.staleness(advice.time).is_none());
    let tally = |sla| {
        let (mark, colour) = theme::of_state(sla);
        (fresh.iter().filter(|advice| advice.sla == Some(sla)).count(), mark, colour)
    };
    let tallies =
        [SlaState::Red, SlaState::Yellow, SlaState::Green].map(tally).into_iter().chain([(stale.len(), '◌', FAINT)]);
    let shown = tallies.filter(|(count, ..)| *count > 0);
    let mut line: Line = shown.map(|(count, mark, style)| Span::styled(format!("{mark} {count}  "), style)).collect();
    let total = |of: fn(&Counts) -> u32| fresh.iter().map(|advice| u64::from(of(&advice.replicas))).sum::<u64>();
    line.push_span(match fresh.len() {
        0 => "all stale".to_owned(),
        _ => format!("{} running, {} advised", total(|counts| counts.current), total(|counts| counts.recommended)),
    });
    line
}

fn row(data: &Snapshot, Latest { situation, advice }: &Latest, trend_width: u16) -> [Line<'static>; 12] {
    let Counts { current, recommended, .. } = advice.replicas;
    let staleness = data.staleness(advice.time);
    let trend = data.trends.get(&advice.workload_id()).map_or(&[][..], Vec::as_slice);
    let cells = [
        staleness.map_or_else(|| advice::standing(advice), |age| format!("◌ {} old", words::age(age)).into()),
        words::workload(situation).into(),
        current.to_string().into(),
        words::known(advice.autoscaler.as_ref().and_then(|autoscaler| autoscaler.desired)).into(),
        words::target(current, recommended),
        advice.basis.to_string().into(),
        words::known((advice.basis != Basis::None).then(|| format!("{:.2}", advice.confidence))).into(),
        Span::styled(sparkline(trend, trend_width), LOAD),
        words::rate(situation.load.requests_per_second).into(),
        words::latency(situation).into(),
        words::cpu(situation).into(),
        Span::styled(advice.reasons.first().map_or_default(|reason| words::safe(&reason.message)), FAINT),
    ];
    cells.map(|cell| Line::from(if staleness.is_some() { cell.style(FAINT) } else { cell }))
}
