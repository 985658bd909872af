//! Cases: the case base as a list, with one case in full and its nearest cases.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{charts, empty, is_wide, precedents, tree};
use crate::case::Case;
use crate::dashboard::app::App;
use crate::dashboard::browser::Browser;
use crate::dashboard::theme::{FAINT, WARNING};
use crate::dashboard::widgets::{Column, Table, panel, write_lines};
use crate::dashboard::words::{self, safe};
use crate::store::Filter;
use crate::text::counted;

const COLUMNS: [Column; 9] = [
    Column::left("TIME", 16).optional(1),
    Column::left("WORKLOAD", 14).up_to(48),
    Column::left("ACTION", 8).up_to(11),
    Column::left("BY", 8).optional(5),
    Column::left("OUTCOME", 8),
    Column::right("REQ/S", 5).optional(2),
    Column::right("CPU", 4).optional(6),
    Column::right("LATENCY", 7).optional(3),
    Column::left("ORIGIN", 9).optional(7),
];

pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) {
    // While another filter loads, the last list stays, so that typing does not flicker.
    let Some(shelf) = app.data.shelf.as_ref().filter(|shelf| shelf.total > 0) else {
        let inner = panel(buffer, area, "Cases", settings(&app.browser));
        return empty::explain(app, inner, buffer);
    };
    let mut chart = Rect::ZERO;
    let [list, detail, nearest] = if app.is_zoomed {
        area.layout(&Layout::vertical([Length(0), Fill(1), Fill(1)]))
    } else if is_wide(area) {
        let [list, side] = area.layout(&Layout::horizontal([Fill(4), Fill(3)]));
        let heights = if side.height >= 36 { [Length(12), Length(15), Fill(1)] } else { [Fill(1), Fill(1), Length(0)] };
        let [detail, nearest, rest] = side.layout(&Layout::vertical(heights));
        chart = rest;
        [list, detail, nearest]
    } else {
        let [list, below] = area.layout(&Layout::vertical([Fill(1), Length((area.height * 2 / 5 + 1).min(15))]));
        let [detail, nearest] = below.layout(&Layout::horizontal([Fill(2), Fill(1)]));
        [list, detail, nearest]
    };
    let inner = panel(buffer, list, &counted(shelf.total, "case"), settings(&app.browser));
    let cells = |at| shelf.case(at).map_or_default(|case| row(case));
    Table::new(inner, COLUMNS).draw(buffer, shelf.total, Some(app.browser.cursor), cells);

    let selected = shelf.case(app.browser.cursor);
    let inner = panel(buffer, detail, &selected.map_or("Case".to_owned(), |case| safe(&case.id)), "");
    if let Some(case) = selected {
        write_lines(buffer, inner, tree::case(case));
    }
    let inner = panel(buffer, nearest, "Nearest cases", "");
    if let Some(study) = app.study() {
        precedents::draw(&study.precedents, None, None, inner, buffer);
        charts::capacity(&study.memory, study.subject.situation(), &study.advice, chart, buffer);
    }
}

/// The filters in force, and the order.
fn settings(browser: &Browser) -> Line<'static> {
    let Filter { workload, search, outcome, action, origin, .. } = &browser.filter;
    let filters = [
        workload.as_deref().map(safe),
        search.as_deref().map(|search| format!("“{}”", safe(search))),
        outcome.map(|outcome| outcome.to_string()),
        action.map(|action| action.to_string()),
        origin.map(|origin| origin.to_string()),
    ];
    let mut line: Line =
        filters.into_iter().flatten().map(|filter| Span::styled(filter + " · ", WARNING.bold())).collect();
    let arrow = if browser.listing().descending { '↓' } else { '↑' };
    line.push_span(Span::styled(format!("by {} {arrow}", browser.order), FAINT));
    line
}

fn row(Case { origin, situation, action, outcome, .. }: &Case) -> [Line<'static>; 9] {
    let cells = [
        words::time(situation.time, "%F %R").into(),
        words::workload(situation).into(),
        words::action(*action),
        Span::styled(action.by.to_string(), FAINT),
        words::state(outcome.sla),
        words::rate(outcome.requests_per_second.or(situation.load.requests_per_second)).into(),
        words::percent(outcome.cpu.or(situation.container.cpu_percent())).into(),
        words::known(outcome.latency).into(),
        Span::styled(origin.to_string(), FAINT),
    ];
    cells.map(Line::from)
}
