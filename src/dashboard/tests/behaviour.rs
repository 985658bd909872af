//! What the keys do.

use std::sync::Arc;

use crossterm::event::Event;
use proptest::prelude::*;

use super::fixture::{NOW, World};
use super::{after, frame, press};
use crate::dashboard::app::{App, Effect, View};
use crate::dashboard::keys::{self, Action};
use crate::dashboard::trial::{Knob, Knobs};
use crate::situation::SlaState;
use crate::units::Percent;

fn listed(app: &App) -> Vec<&str> {
    app.roster.rows.iter().map(|latest| latest.advice.workload.as_str()).collect()
}

fn subject(app: &App) -> String {
    app.subject().unwrap().situation().workload.clone()
}

#[test]
fn the_most_urgent_comes_first_and_the_stale_last() {
    let app = World::new("").app();
    assert_eq!(listed(&app), ["shop/checkout", "shop/search", "shop/catalog", "auth/sessions", "old/removed"]);
}

#[test]
fn the_cursor_stays_on_its_workload_as_the_order_changes() {
    let mut world = World::new("");
    let mut app = after(&world, "j\n");
    Arc::make_mut(&mut world.fleet[4]).advice.sla = Some(SlaState::Green);
    Arc::make_mut(&mut world.fleet[0]).advice.sla = Some(SlaState::Red);
    world.reload(&mut app);
    assert_eq!((app.view, app.roster.cursor, subject(&app).as_str()), (View::Workload, 2, "shop/search"));
}

#[test]
fn the_next_workload_is_explained_without_waiting_for_the_store() {
    let mut app = after(&World::new(""), "2");
    app.act(Action::Sideways(1));
    app.tick(NOW, 24);
    assert_eq!(app.study().unwrap().advice.workload, "shop/search");
}

#[test]
fn a_search_takes_letters_as_text_and_esc_clears_it() {
    let world = World::new("");
    let mut app = world.app();
    assert_eq!(press(&world, &mut app, "/SHOP/Cq"), []);
    assert!(frame(&app, 80, 24).contains("Nothing matches"));
    press(&world, &mut app, "\x08\n");
    assert_eq!(listed(&app), ["shop/checkout", "shop/catalog"]);
    assert_eq!(press(&world, &mut app, "\x1bq"), [Effect::Quit]);
    assert_eq!(listed(&app).len(), 5);
}

#[test]
fn only_y_forgets_and_it_forgets_the_case_that_was_asked_about() {
    let mut world = World::new("");
    let mut app = world.app();
    assert_eq!(press(&world, &mut app, "dy3dnyd\nd"), []);
    assert_eq!(keys::action(Event::Paste("y".to_owned()), &app.overlay), None);
    world.cases.rotate_right(1);
    world.reload(&mut app);
    assert_eq!(press(&world, &mut app, "y"), [Effect::Forget("case-0".to_owned())]);
}

#[test]
fn a_long_list_is_loaded_around_the_cursor_which_keeps_its_case() {
    let mut world = World::new("");
    let mut app = after(&world, "3Gk");
    assert!(frame(&app, 80, 24).contains("case-598") && app.data.shelf.as_ref().unwrap().cases.len() < 600);
    world.cases.remove(0);
    world.reload(&mut app);
    let shown = frame(&app, 80, 24);
    assert!(shown.contains("case-598") && shown.contains("598 of 599"), "{shown}");
}

#[test]
fn filters_add_up_and_esc_drops_them_before_it_leaves() {
    let world = World::new("");
    let mut app = after(&world, "co");
    let shelf = app.data.shelf.as_ref().unwrap();
    assert!(shelf.total > 0 && frame(&app, 80, 24).contains("shop/checkout · red · by time ↓"));
    assert!(
        shelf
            .cases
            .iter()
            .all(|case| case.outcome.sla == Some(SlaState::Red) && case.situation.workload == "shop/checkout")
    );
    press(&world, &mut app, "\x1b");
    assert_eq!((app.view, app.data.shelf.as_ref().unwrap().total), (View::Cases, 600));
}

#[test]
fn a_case_is_explained_only_once_it_is_opened() {
    let world = World::new("");
    assert_eq!(subject(&after(&world, "3j4")), "shop/checkout");
    assert_eq!(subject(&after(&world, "3j\n5")), "shop/search");
    assert_eq!(after(&world, "3j\n5\x1b").view, View::Cases);
    assert_eq!(subject(&after(&world, "3j\n14")), "shop/checkout");
}

#[test]
fn a_supposed_situation_keeps_no_measurement_that_would_no_longer_hold() {
    let app = after(&World::new(""), "2");
    let study = app.study().unwrap();
    let (real, mut knobs) = (study.subject.situation(), Knobs::untouched(app.data.knowledge.weights));
    assert_eq!((&knobs.apply(real, &study.memory), real.sla_state()), (real, Some(SlaState::Red)));

    knobs.turn(Knob::Replicas, 4, real.replicas.current);
    let doubled = knobs.apply(real, &study.memory);
    assert_eq!(doubled.container.cpu_percent(), real.container.cpu_percent().map(|cpu| Percent(cpu.0 / 2.0)));
    assert_eq!((doubled.load, doubled.sla_state()), (real.load, Some(SlaState::Green)));

    knobs.turn(Knob::Load, 40, real.replicas.current);
    assert_eq!(knobs.apply(real, &study.memory).sla_state(), None, "no such load was ever seen");
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    #[test]
    fn no_keys_in_no_window_break_a_frame(
        keys in "[1-6jkhlgGcoaisrdyzt/?\\[\\]\t\n\x1b ]{1,16}", width in 40..220_u16, height in 10..60_u16,
    ) {
        let world = World::new("店");
        let mut app = world.app();
        for key in keys.chars() {
            press(&world, &mut app, &key.to_string());
            let shown = frame(&app, width, height);
            prop_assert!(shown.starts_with(" cbr ") && !shown.contains("NaN"), "{shown}");
        }
    }
}
