//! Draws a frame from the app. Each view and each shared panel has its file.

mod advice;
mod cases;
mod charts;
mod chrome;
mod empty;
mod fleet;
mod fuzzy;
mod overlay;
mod precedents;
mod surface;
mod taxonomy;
mod tree;
mod what_if;
mod why;
mod workload;

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;

use super::app::{App, View};
use super::snapshot::Subject;
use super::theme::FADED;
use super::widgets::centre;

/// No view is of any use in less.
const LEAST_WIDTH: u16 = 40;
const LEAST_HEIGHT: u16 = 10;

/// Whether there is room for panels side by side that otherwise share or give up their place.
fn is_wide(area: Rect) -> bool {
    area.width >= 140
}

pub fn draw(app: &App, buffer: &mut Buffer) {
    let area = buffer.area;
    if area.width < LEAST_WIDTH || area.height < LEAST_HEIGHT {
        let needed = format!("Needs {LEAST_WIDTH}×{LEAST_HEIGHT}");
        return centre(buffer, area, vec![Line::from("Too small"), Line::from(needed), Line::from("q quits")]);
    }
    let alert = chrome::alert(&app.data);
    let [header, body, alert_row, footer] =
        area.layout(&Layout::vertical([Length(1), Fill(1), Length(alert.is_some().into()), Length(1)]));
    chrome::header(app, header, buffer);
    draw_view(app, body, buffer);
    super::widgets::write(buffer, alert_row, alert.unwrap_or_default());
    chrome::footer(app, footer, buffer);
    overlay::draw(app, body, buffer);
}

fn draw_view(app: &App, area: Rect, buffer: &mut Buffer) {
    let [headline, rest] = area.layout(&Layout::vertical([Length(1), Fill(1)]));
    let trial = app.data.trial.as_ref().filter(|trial| app.subject().is_some_and(|one| one.is_same_as(&trial.subject)));
    match (app.view, app.study(), trial) {
        (View::Fleet, ..) if !app.roster.rows.is_empty() => return fleet::draw(app, area, buffer),
        (View::Cases, ..) => return cases::draw(app, area, buffer),
        (View::Workload, Some(study), _) => workload::draw(app, study, rest, buffer),
        (View::Why, Some(study), _) => why::draw(app, study, rest, buffer),
        (View::Fuzzy, Some(study), _) => fuzzy::draw(app, study, rest, buffer),
        (View::WhatIf, _, Some(trial)) => what_if::draw(app, trial, rest, buffer),
        _ => empty::draw(app, if app.subject().is_some() { rest } else { area }, buffer),
    }
    if let Some(subject) = app.subject() {
        if matches!(&subject, Subject::Live(latest) if app.data.staleness(latest.advice.time).is_some()) {
            buffer.set_style(rest, FADED);
        }
        advice::headline(&app.data, &subject, headline, buffer);
    }
}
