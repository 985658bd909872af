//! The rows around every view: tabs and freshness above, trouble and keys below.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use strum::VariantArray;

use crate::dashboard::app::{App, Overlay, View};
use crate::dashboard::snapshot::{Mode, Snapshot, Subject};
use crate::dashboard::theme::{ADVISED, BAD, CURSOR, FAINT, GOOD, KEY, PLAIN, STRONG, WARNING};
use crate::dashboard::widgets::write;
use crate::dashboard::words;
use crate::units::Seconds;

pub fn header(app: &App, area: Rect, buffer: &mut Buffer) {
    let status = status(app);
    let room = usize::from(area.width).saturating_sub(status.width());
    // The other tabs give up their names before the status is cut.
    let tabs = Some(tabs(app.view, true)).filter(|tabs| tabs.width() <= room).unwrap_or_else(|| tabs(app.view, false));
    write(buffer, area, tabs);
    write(buffer, area, status.right_aligned());
}

fn tabs(present: View, named: bool) -> Line<'static> {
    let mut line = Line::from(Span::styled(" cbr ", ADVISED.bold()));
    for (number, view) in (1..).zip(View::VARIANTS) {
        if *view == present {
            line.push_span(Span::styled(format!(" {number} {view} "), CURSOR.bold()));
        } else {
            line.push_span(Span::styled(format!(" {number}"), KEY));
            line.push_span(if named { format!(" {view} ") } else { " ".to_owned() });
        }
    }
    line
}

/// Where the data comes from, and how old it is.
fn status(App { data, is_paused, .. }: &App) -> Line<'static> {
    let age = data.newest.map(|newest| format!(" {} ago", words::age(Seconds::between(newest, data.now()))));
    let age = age.unwrap_or_default();
    let (text, style) = match (data.mode, data.staleness(data.newest)) {
        _ if *is_paused => (" PAUSED ".to_owned(), WARNING.reversed()),
        (_, Some(age)) => (format!(" STALE {} ", words::age(age)), BAD.bold().reversed()),
        (Mode::Demo, _) => (format!("simulated {} ", words::time(data.newest, "%R")), ADVISED),
        (Mode::Watching, _) => (format!("● live{age} "), GOOD),
        (Mode::Store, _) if data.is_served => (format!("● watch{age} "), GOOD),
        (Mode::Store, _) => (format!("○ store{age} "), PLAIN),
    };
    Line::styled(text, style)
}

/// What the user must know, whichever view is open.
pub fn alert(data: &Snapshot) -> Option<Line<'static>> {
    let (text, style) = match (&data.fault, data.fresh_notice()) {
        (Some(fault), _) => (format!("✖ {fault}"), BAD.bold()),
        _ if data.is_waiting() => ("◌ Waiting for the store, which is busy.".to_owned(), WARNING),
        (_, notice) => (format!("» {}", notice?), STRONG),
    };
    Some(Line::styled(format!(" {}", words::safe(&text)), style))
}

fn keys(view: View) -> &'static [(&'static str, &'static str)] {
    match view {
        View::Fleet => {
            &[("↑↓", "select"), ("enter", "open"), ("/", "search"), ("c", "cases"), ("z", "zoom"), ("space", "pause")]
        }
        View::Workload => &[("←→", "workload"), ("↑↓", "log"), ("t", "span"), ("z", "zoom"), ("enter", "why")],
        View::Cases => &[
            ("enter", "why"),
            ("/", "search"),
            ("o a i", "filter"),
            ("s", "sort"),
            ("d", "forget"),
            ("z", "zoom"),
            ("r", "reverse"),
        ],
        View::Why => &[("↑↓", "precedent"), ("←→", "workload"), ("space", "pause"), ("esc", "back")],
        View::Fuzzy => &[("↑↓", "rule"), ("←→", "workload"), ("space", "pause"), ("esc", "back")],
        View::WhatIf => &[("↑↓", "choose"), ("←→", "change"), ("r", "reset"), ("[ ]", "workload"), ("z", "zoom")],
    }
}

fn hints<'a>(keys: &[(&str, &str)]) -> Line<'a> {
    keys.iter()
        .flat_map(|(key, does)| [Span::styled(format!(" {key}"), KEY), Span::styled(format!(" {does} "), FAINT)])
        .collect()
}

pub fn footer(app: &App, area: Rect, buffer: &mut Buffer) {
    let is_searching = matches!(app.overlay, Overlay::Search);
    let always =
        hints(if is_searching { &[("enter", "keep"), ("esc", "clear")] } else { &[("?", "help"), ("q", "quit")] });
    let room = Rect { width: area.width.saturating_sub(always.width() as u16), ..area };
    let left = if is_searching {
        Line::from(vec![Span::styled(" / ", KEY), words::safe(app.search()).into(), Span::styled(" ", CURSOR)])
    } else {
        let is_case = matches!(app.subject(), Some(Subject::Case(_)));
        let named = |&(key, does)| (key, if is_case && does == "workload" { "case" } else { does });
        let keys: Vec<_> = keys(app.view).iter().map(named).collect();
        let mut shorter = (0..=keys.len()).rev().map(|count| hints(&keys[..count]));
        shorter.find(|line| line.width() <= room.width.into()).unwrap_or_default()
    };
    write(buffer, room, left);
    write(buffer, area, always.right_aligned());
}
