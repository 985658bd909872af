//! The help, and the question before a case is forgotten.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::tree;
use crate::case::Case;
use crate::dashboard::app::{App, Overlay};
use crate::dashboard::theme::{FAINT, KEY, STRONG};
use crate::dashboard::widgets::{panel, write_lines};
use crate::dashboard::words;

/// Two columns of keys. A row without a key is a heading.
const HELP: [[(&str, &str); 2]; 15] = [
    [("", "Everywhere"), ("", "Fleet")],
    [("1-6 tab", "choose a view"), ("enter", "open the workload")],
    [("↑↓ j k", "move; so does the wheel"), ("c", "its cases")],
    [("pgup pgdn", "move a page"), ("", "Cases")],
    [("g G", "first, last"), ("enter", "explain the case")],
    [("[ ]", "previous, next workload"), ("o a i", "outcome, action, origin")],
    [("/", "search by name"), ("s r", "sort, reverse")],
    [("space", "pause the screen"), ("d", "forget, after asking")],
    [("z", "zoom in on the text"), ("", "Workload, Why, Fuzzy")],
    [("esc", "clear, or go back"), ("←→ h l", "previous, next workload")],
    [("q ctrl-c", "quit"), ("t", "time span of the charts")],
    [("", ""), ("", "What if")],
    [("● ◆ ✖", "SLA kept, near, violated"), ("←→ h l", "less, more")],
    [("▲ ▼ =", "grow, shrink, hold"), ("r", "reset")],
    [("◌", "stale advice"), ("", "")],
];

pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) {
    let (title, remark, lines) = match &app.overlay {
        Overlay::None | Overlay::Search => return,
        Overlay::Help => ("Keys", "times are UTC; any key closes this", HELP.iter().map(help_row).collect()),
        Overlay::Confirm(case) => ("Forget this case?", "y forgets", question(case)),
    };
    let width = lines.iter().map(Line::width).max().unwrap_or(0).min(96) as u16;
    buffer.set_style(area, Style::reset().patch(FAINT));
    let area = area.centered(Length(width + 4), Length(lines.len() as u16 + 2));
    Clear.render(area, buffer);
    let inner = panel(buffer, area, title, Line::styled(remark, FAINT));
    write_lines(buffer, inner, lines);
}

fn help_row(row: &[(&str, &str); 2]) -> Line<'static> {
    let spans = row.iter().zip([(11, 27), (8, 24)]).flat_map(|((key, does), (key_width, width))| match *key {
        "" => [Span::styled(format!("{does:0$}", key_width + width), STRONG), Span::default()],
        _ => [Span::styled(format!("{key:key_width$}"), KEY), Span::raw(format!("{does:width$}"))],
    });
    spans.collect()
}

fn question(case: &Case) -> Vec<Line<'static>> {
    let keys = [Span::styled("y", KEY), " forget   ".into(), Span::styled("any other key", KEY), " keep".into()];
    let mut lines = vec![Line::styled(words::safe(&case.id), STRONG)];
    lines.extend(tree::story(case));
    lines.extend([
        Line::default(),
        Line::from("It is removed for good, and its workload's capacity"),
        Line::from("is learnt again from the cases that remain."),
        Line::default(),
        Line::from(keys.to_vec()),
    ]);
    lines
}
