//! Workload: its charts, the reasons for the present advice, and its advice log.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{advice, charts, is_wide};
use crate::advice::LoadUnit;
use crate::dashboard::app::App;
use crate::dashboard::snapshot::Study;
use crate::dashboard::theme::FAINT;
use crate::dashboard::widgets::{Column, Table, centre, panel};
use crate::dashboard::words;
use crate::store::LogEntry;
use crate::units::Percent;

const LOG: [Column; 10] = [
    Column::left("TIME", 8),
    Column::left("SLA", 8).optional(1),
    Column::right("NOW", 3),
    Column::right("HPA", 3).optional(3),
    Column::right("ADVICE", 6),
    Column::right("LOAD", 5).optional(4),
    Column::right("LATENCY", 7).optional(5),
    Column::right("CPU", 4).optional(7),
    Column::left("BASIS", 10).optional(6),
    Column::left("REASONS", 12).up_to(u16::MAX).optional(2),
];

pub fn draw(app: &App, study: &Study, area: Rect, buffer: &mut Buffer) {
    let changes = study.changes();
    let [reasons, log] = if app.is_zoomed {
        area.layout(&Layout::vertical([Fill(1), Fill(1)]))
    } else {
        let [drawn, text] = area.layout(&Layout::vertical([Fill(1), Length((area.height / 3).min(12))]));
        let marked = changes.get(app.row).filter(|_| app.row > 0).map(|entry| entry.time);
        charts::draw(app, study, marked, drawn, buffer);
        text.layout(&Layout::horizontal([Fill(1), if is_wide(area) { Fill(1) } else { Length(32) }]))
    };
    advice::of_study(study, reasons, buffer);

    let inner = panel(buffer, log, "Advice log", Line::styled("changes", FAINT));
    if changes.is_empty() {
        return centre(buffer, inner, vec![Line::styled("not watched yet", FAINT)]);
    }
    Table::new(inner, LOG).draw(buffer, changes.len(), Some(app.row), |at| log_row(changes[at], study.unit));
}

fn log_row(entry: &LogEntry, unit: LoadUnit) -> [Line<'static>; 10] {
    [
        words::time(Some(entry.time), "%T").into(),
        words::state(entry.sla).into(),
        entry.current.to_string().into(),
        words::known(entry.autoscaler).into(),
        words::target(entry.current, entry.advised).into(),
        words::known(entry.load(unit).map(words::number)).into(),
        words::known(entry.latency).into(),
        words::percent(entry.cpu.map(Percent)).into(),
        format!("{} {:.2}", entry.basis, entry.confidence).into(),
        entry.reasons.iter().flat_map(|code| [Span::raw(" "), advice::code(*code)]).skip(1).collect(),
    ]
}
