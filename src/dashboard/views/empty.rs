//! What a view says when it has nothing to show: why, and what to do next.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::dashboard::app::{App, View};
use crate::dashboard::snapshot::Mode;
use crate::dashboard::theme::{FAINT, KEY, STRONG};
use crate::dashboard::widgets::{centre, hanging, panel};
use crate::dashboard::words;
use crate::store::Filter;
use crate::text::counted;

const NEXT_STEPS: [(&str, &str); 4] = [
    ("cbr dashboard --demo", "look around a simulated fleet"),
    ("cbr dashboard --source kubernetes", "watch a cluster here (or swarm)"),
    ("cbr watch", "watch it from another terminal"),
    ("cbr learn --history FILE.csv", "mine cases from your history"),
];

pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) {
    let inner = panel(buffer, area, &app.view.to_string(), "");
    explain(app, inner, buffer);
}

pub fn explain(app: &App, area: Rect, buffer: &mut Buffer) {
    let (data, is_cases) = (&app.data, app.view == View::Cases);
    let wrapped = |text: &str| hanging(Span::default(), &words::safe(text), 0, area.width.min(72));
    let say = |title: &str, more: Vec<Line<'static>>| {
        [vec![Line::styled(title.to_owned(), STRONG), Line::default()], more].concat()
    };
    let stored = data.shelf.as_ref().filter(|shelf| app.browser.lists(shelf)).map(|shelf| shelf.total);
    let is_loading = data.fleet.is_none() || app.subject().is_some() || app.is_about_cases() && stored.is_none();
    let is_filtered = !app.is_about_cases() || stored == Some(0) && app.browser.filter != Filter::default();
    let lines = match (&data.fault, data.mode) {
        (Some(fault), _) => say("The store cannot be read.", wrapped(fault)),
        _ if is_loading => vec![Line::styled("Reading…", FAINT)],
        _ if is_filtered => say("Nothing matches.", wrapped("Esc clears the search and the filters.")),
        (_, Mode::Demo) => say("Simulating a fleet…", wrapped("The advisor is learning from two days of its history.")),
        _ if is_cases && !app.has_no_fleet() => say(
            "No cases yet.",
            wrapped("The loop keeps a case once an action has settled. `cbr learn` mines them from history."),
        ),
        (_, Mode::Watching) => {
            let news = data.notice.as_ref().map_or("The first round has not ended.", |(message, _)| message);
            say("No workloads yet.", [wrapped(news), wrapped("`cbr doctor` says what is missing.")].concat())
        }
        (_, Mode::Store) => match stored.unwrap_or(0) {
            0 => say("The store is empty. What next?", next_steps(&NEXT_STEPS)),
            cases => {
                let browse = format!("browse {}", counted(cases, "case"));
                say(
                    "No workload has been watched yet.",
                    next_steps(&[("press 3", &browse), NEXT_STEPS[1], NEXT_STEPS[2]]),
                )
            }
        },
    };
    centre(buffer, area, lines);
}

fn next_steps(steps: &[(&str, &str)]) -> Vec<Line<'static>> {
    let line = |(command, does): &(&str, &str)| {
        Line::from(vec![Span::styled(format!("{command:36}"), KEY), (*does).to_owned().into()])
    };
    steps.iter().map(line).collect()
}
