//! What each view looks like, and that no window or text breaks it.

use std::sync::Arc;

use jiff::SignedDuration;
use ratatui::style::Color;
use strum::VariantArray;
use unicode_width::UnicodeWidthStr;

use super::fixture::{NOW, World};
use super::{after, buffer, frame};
use crate::dashboard::app::{App, View};
use crate::dashboard::snapshot::Update;
use crate::dashboard::widgets::sparkline;

/// The keys that lead to each view, in the order of the views, and then to each other kind of frame.
const SCREENS: [&str; 12] = ["1", "2", "3", "4", "5", "6hh", "?", "3d", "2z", "3z", "3\n", "/shop"];

#[test]
fn every_view_in_a_small_and_a_large_window() {
    let world = World::new("");
    for (view, keys) in View::VARIANTS.iter().zip(SCREENS) {
        let app = after(&world, keys);
        for (width, height) in [(80, 24), (200, 50)] {
            insta::assert_snapshot!(format!("{view:?}-{width}x{height}").to_lowercase(), frame(&app, width, height));
        }
    }
}

#[test]
fn the_help_and_the_question() {
    let world = World::new("");
    insta::assert_snapshot!("help", frame(&after(&world, "?"), 80, 24));
    insta::assert_snapshot!("forget", frame(&after(&world, "3d"), 80, 24));
}

#[test]
fn every_view_of_an_empty_store_says_what_to_do_next() {
    for keys in &SCREENS[..6] {
        let shown = frame(&after(&World::empty(), keys), 80, 24);
        assert!(shown.contains("The store is empty") && shown.contains("cbr dashboard --demo"), "{shown}");
    }
}

#[test]
fn a_store_that_was_never_watched_is_explained_by_its_cases() {
    let world = World { fleet: Vec::new(), ..World::new("") };
    assert!(frame(&world.app(), 80, 24).contains("browse 600 cases"));
    assert!(frame(&after(&world, "/none\n2"), 80, 24).contains("Nothing matches"));
    assert!(frame(&after(&world, "/none\n2\x1b"), 80, 24).contains("Advice log"));
    let shown = frame(&after(&world, "4"), 80, 24);
    assert!(shown.contains("case, 2026-11-20 18:05") && shown.contains("osim 0.041"), "{shown}");
}

#[test]
fn stale_advice_does_not_show_its_old_state() {
    let world = World::new("");
    let mut app = after(&world, "2");
    assert!(!frame(&app, 80, 24).to_lowercase().contains("stale"));
    let is_faded = |app: &App| buffer(app, 80, 24).content[2 * 80..23 * 80].iter().all(|cell| cell.fg == Color::Reset);
    assert!(!is_faded(&app));
    app.tick(NOW + SignedDuration::from_mins(12), 24);
    assert!(is_faded(&app));
    assert!(frame(&app, 80, 24).contains("◌ stale for 12m"));
    super::press(&world, &mut app, "1");
    let shown = frame(&app, 80, 24);
    assert!(shown.contains("STALE 12m") && shown.contains("all stale"), "{shown}");
    assert!(shown.matches("◌ 12m old").count() == 4 && !shown.contains("● green"), "{shown}");
}

#[test]
fn a_failure_is_shown_beside_the_last_data() {
    let mut app = World::new("").app();
    app.absorb(Update::Idle(Some("the disk is gone".to_owned())));
    let shown = frame(&app, 80, 24);
    assert!(shown.contains("✖ the disk is gone") && shown.contains("shop/checkout"), "{shown}");
}

#[test]
fn a_long_reason_does_not_hide_the_guard() {
    let mut world = World::new("");
    Arc::make_mut(&mut world.fleet[3]).advice.reasons[0].message = "word ".repeat(120) + "end.";
    for keys in ["1", "2"] {
        let shown = frame(&after(&world, keys), 80, 24);
        assert!(shown.contains('…') && shown.contains("guard at-max") && !shown.contains("end."), "{shown}");
    }
    assert!(frame(&after(&world, "z"), 80, 24).contains("end."));
}

#[test]
fn the_charts_mark_the_moment_that_is_chosen_in_the_log() {
    let app = after(&World::new(""), "2jjj");
    let time = app.study().unwrap().changes()[3].time.strftime(" %R ").to_string();
    let shown = frame(&app, 80, 24);
    assert_eq!(shown.matches(&time).count(), 3, "{shown}");
}

#[test]
fn a_gap_in_the_load_is_not_drawn_as_zero() {
    assert_eq!(sparkline(&[Some(0.0), None, Some(8.0)], 4), " ▁·▇");
}

#[test]
fn users_text_stays_text_and_keeps_the_frames_straight() {
    let world = World::new("店👩‍👩‍👧e\u{301}\x1b[2J\r\n\u{202e}\u{9b}");
    for keys in SCREENS {
        for (width, height) in [(80, 24), (81, 24), (200, 50)] {
            let shown = frame(&after(&world, keys), width, height);
            assert!(shown.contains('店'), "{shown}");
            for line in shown.lines() {
                assert_eq!(crate::text::printable(line), line);
                let is_straight = line.width() == usize::from(width) && line.ends_with(['│', '╮', '╯']);
                assert!(is_straight || !line.starts_with(['│', '╭', '╰']), "{line}\n{shown}");
            }
        }
    }
}

#[test]
fn every_window_size_shows_how_to_quit() {
    let world = World::new("店");
    for keys in SCREENS {
        let app = after(&world, keys);
        for (width, height) in
            [(12, 3), (39, 24), (40, 10), (41, 11), (47, 13), (60, 17), (139, 10), (140, 16), (40, 70)]
        {
            let shown = frame(&app, width, height);
            assert!(shown.contains("q quit") || shown.contains("esc clear"), "{shown}");
        }
    }
}

#[test]
fn a_window_with_almost_no_cells_shows_what_fits_of_the_warning() {
    let app = World::new("店").app();
    for (width, height, expected) in [(0, 0, ""), (1, 1, "…"), (3, 60, "To…"), (300, 1, "Too small")] {
        let shown = frame(&app, width, height);
        assert_eq!(shown.trim().lines().next().unwrap_or_default(), expected, "{width}×{height}");
    }
}
