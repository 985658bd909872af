//! The list of the nearest cases.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::dashboard::theme::{ADVISED, FAINT, STRONG};
use crate::dashboard::widgets::{Column, Table, centre};
use crate::dashboard::words;
use crate::similarity::Precedent;

/// Lists `precedents`. With an `earlier` ranking, it also shows how each has moved since.
pub fn draw(
    precedents: &[Precedent],
    earlier: Option<&[Precedent]>,
    cursor: Option<usize>,
    area: Rect,
    buffer: &mut Buffer,
) {
    if precedents.is_empty() {
        return centre(buffer, area, vec![Line::styled("no other cases yet", FAINT)]);
    }
    let columns = [
        Column::left("", if earlier.is_some() { 3 } else { 0 }),
        Column::right("OSIM", 5).up_to(if precedents.iter().any(|found| found.osim >= 10.0) { 7 } else { 0 }),
        Column::left("WHEN", 11).optional(1),
        Column::left("ACTION", 7),
        Column::left("OUTCOME", 8),
        Column::right("REQ/S", 5).optional(3),
        Column::right("LATENCY", 7).optional(4),
        Column::left("WORKLOAD", 14).up_to(u16::MAX).optional(2),
    ];
    Table::new(area, columns).draw(buffer, precedents.len(), cursor, |rank| {
        let Precedent { case, osim, .. } = &precedents[rank];
        let was = earlier.unwrap_or_default().iter().position(|found| found.case.id == case.id);
        let cells = [
            movement(was, rank),
            format!("{osim:.3}").into(),
            words::when(case, "%m-%d %R").into(),
            words::action(case.action),
            words::state(case.outcome.sla),
            words::rate(case.situation.load.requests_per_second).into(),
            words::known(case.outcome.latency).into(),
            words::workload(&case.situation).into(),
        ];
        cells.map(Line::from)
    });
}

fn movement(was: Option<usize>, rank: usize) -> Span<'static> {
    match was {
        None => Span::styled("new", ADVISED.bold()),
        Some(was) if was > rank => Span::styled(format!("↑{}", was - rank), STRONG),
        Some(was) if was < rank => Span::styled(format!("↓{}", rank - was), FAINT),
        Some(_) => Span::styled("·", FAINT),
    }
}
