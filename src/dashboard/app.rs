//! Where the user is, how actions change that, and which data it needs. It does no I/O.

use std::sync::Arc;

use jiff::Timestamp;
use strum::VariantArray;

use super::browser::Browser;
use super::keys::{Action, Motion};
use super::loader::Wanted;
use super::query::Query;
use super::roster::Roster;
use super::snapshot::{Snapshot, Study, Subject, Update};
use super::trial::Knobs;
use crate::case::Case;
use crate::store::Filter;
use crate::units::Seconds;

/// The times that the charts can span, in the order in which they take turns.
const SPANS: [Seconds; 4] = [Seconds(3.0 * 3600.0), Seconds(24.0 * 3600.0), Seconds(900.0), Seconds(3600.0)];

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, VariantArray)]
pub enum View {
    Fleet,
    Workload,
    Cases,
    Why,
    Fuzzy,
    #[strum(to_string = "What if")]
    WhatIf,
}

/// What takes the keys in place of the view.
#[derive(Debug)]
pub enum Overlay {
    None,
    Help,
    Search,
    /// Holds the case itself, since the list may move while the user thinks.
    Confirm(Arc<Case>),
}

/// What an action asks of the world outside.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Quit,
    Forget(String),
}

#[derive(Debug)]
pub struct App {
    pub data: Snapshot,
    pub view: View,
    pub overlay: Overlay,
    pub roster: Roster,
    pub browser: Browser,
    pub knobs: Knobs,
    /// The cursor of the advice log, the precedents or the knobs.
    pub row: usize,
    /// Text takes the room of the charts or the list.
    pub is_zoomed: bool,
    pub is_paused: bool,
    /// A case that was opened, and is explained in place of the fleet's workload.
    opened: Option<Arc<Case>>,
    span: usize,
    height: usize,
}

impl App {
    pub fn new(data: Snapshot) -> Self {
        Self {
            knobs: Knobs::untouched(data.knowledge.weights),
            data,
            view: View::Fleet,
            overlay: Overlay::None,
            roster: Roster::default(),
            browser: Browser::default(),
            row: 0,
            is_zoomed: false,
            is_paused: false,
            opened: None,
            span: 0,
            height: 24,
        }
    }

    /// Takes the time and the window's height, before each frame.
    pub fn tick(&mut self, wall_clock: Timestamp, height: u16) {
        self.height = height.into();
        // Advice may have gone stale.
        if std::mem::replace(&mut self.data.wall_clock, wall_clock).as_second() != wall_clock.as_second() {
            self.roster.rank(&self.data);
        }
        let studied = self.studied();
        self.data.studies.retain(|study| studied.iter().any(|subject| subject.is_same_as(&study.subject)));
    }

    pub fn absorb(&mut self, update: Update) {
        let is_fleet = matches!(update, Update::Fleet(_));
        if let Update::Shelf(shelf) = &update {
            self.browser.follow(self.data.shelf.as_ref(), shelf);
        }
        self.data.absorb(update);
        if is_fleet {
            self.roster.rank(&self.data);
        }
        if self.view != View::Fleet {
            self.roster.choose();
        }
    }

    pub fn span(&self) -> Seconds {
        SPANS[self.span % SPANS.len()]
    }

    /// What the present view explains. Without a fleet, that is the case under the cursor.
    pub fn subject(&self) -> Option<Subject> {
        let browsed = || self.browser.selected(self.data.shelf.as_ref()).cloned().map(Subject::Case);
        let live = || self.roster.selected().cloned().map(Subject::Live);
        match (self.view, &self.opened) {
            (View::Fleet, _) => live(),
            (View::Cases, _) => browsed(),
            (_, Some(case)) => Some(Subject::Case(Arc::clone(case))),
            (_, None) if self.has_no_fleet() => browsed(),
            (_, None) => live(),
        }
    }

    pub fn study(&self) -> Option<&Study> {
        self.data.study_of(&self.subject()?)
    }

    /// The subject first. Those that one key leads to are read ahead, so that the panels do not blink.
    fn studied(&self) -> Vec<Subject> {
        self.subject().into_iter().chain(self.roster.within_a_step().iter().cloned().map(Subject::Live)).collect()
    }

    pub fn has_no_fleet(&self) -> bool {
        self.data.fleet.as_ref().is_some_and(|fleet| fleet.workloads.is_empty())
    }

    /// Whether the view rests on the list of cases, as all do without a fleet.
    pub fn is_about_cases(&self) -> bool {
        self.view == View::Cases || self.has_no_fleet()
    }

    pub fn search(&self) -> &str {
        if self.view == View::Cases { self.browser.filter.search.as_deref().unwrap_or("") } else { &self.roster.search }
    }

    pub fn wanted(&self) -> Wanted {
        let has_trends = self.view == View::Fleet && !self.roster.rows.is_empty();
        let queries = [
            self.is_about_cases().then(|| Query::Shelf(self.browser.listing())),
            has_trends.then(|| Query::Trends(self.roster.near_cursor(self.height))),
            self.subject().filter(|_| self.view == View::WhatIf).map(|subject| Query::Trial(subject, self.knobs)),
        ];
        let queries = queries.into_iter().flatten().chain(self.studied().into_iter().map(Query::Study));
        Wanted { queries: queries.collect(), is_paused: self.is_paused }
    }

    pub fn act(&mut self, action: Action) -> Option<Effect> {
        self.roster.choose();
        match (action, self.view) {
            (Action::Quit, _) => return Some(Effect::Quit),
            (Action::Confirm, _) => return self.confirm(),
            (Action::Help, _) => self.overlay = Overlay::Help,
            (Action::Show(view), _) => self.show(view),
            (Action::Turn(steps), view) => {
                self.show(View::VARIANTS[(view as isize + steps).rem_euclid(View::VARIANTS.len() as isize) as usize]);
            }
            (Action::Move(motion), _) => self.go(motion),
            (Action::Sideways(steps), View::Fleet | View::Cases) => self.go(Motion::Pages(steps)),
            (Action::Sideways(steps), View::WhatIf) => {
                let current = self.subject()?.situation().replicas.current;
                self.knobs.turn(*self.knobs.all().get(self.row)?, steps as i32, current);
            }
            (Action::Sideways(steps) | Action::Switch(steps), _) => self.switch(steps),
            (Action::Open, _) => self.open(),
            (Action::Back, _) => self.back(),
            (Action::Search, _) => {
                self.show(if self.is_about_cases() { View::Cases } else { View::Fleet });
                self.overlay = Overlay::Search;
            }
            (Action::Type(text), _) => self.set_search(format!("{}{text}", self.search())),
            (Action::Erase, _) => {
                let mut search = self.search().to_owned();
                search.pop();
                self.set_search(search);
            }
            (Action::Clear, _) => self.set_search(String::new()),
            (Action::CasesOfWorkload, _) => {
                self.browser.set_filter(Filter::of(&self.subject()?.situation().workload_id()));
                self.show(View::Cases);
            }
            (Action::Sift(by), View::Cases) => self.browser.sift(by),
            (Action::Reverse, View::Cases) => {
                (self.browser.is_reversed, self.browser.cursor) = (!self.browser.is_reversed, 0);
            }
            (Action::Reverse, View::WhatIf) => self.knobs = Knobs::untouched(self.data.knowledge.weights),
            (Action::Forget, View::Cases) => {
                self.overlay = Overlay::Confirm(Arc::clone(self.browser.selected(self.data.shelf.as_ref())?));
            }
            (Action::Zoom, View::Fleet | View::Workload | View::Cases | View::WhatIf) => {
                self.is_zoomed = !self.is_zoomed;
            }
            (Action::Span, _) => self.span += 1,
            (Action::Pause, _) => self.is_paused = !self.is_paused,
            (Action::Sift(_) | Action::Reverse | Action::Forget | Action::Zoom, _) => {}
        }
        None
    }

    fn show(&mut self, view: View) {
        if view == View::Fleet {
            self.opened = None;
        }
        if matches!(view, View::Fleet | View::Cases) {
            // Another subject may be chosen there, which this count would not fit.
            self.knobs.replicas = None;
        }
        (self.view, self.row, self.is_zoomed) = (view, 0, false);
    }

    fn go(&mut self, motion: Motion) {
        let page = (self.height / 3).max(1);
        let rows = match self.view {
            View::Fleet => return self.roster.go(motion, page),
            View::Cases => return self.browse(motion, page),
            View::Workload => self.study().map_or(0, |study| study.changes().len()),
            View::Why => self.study().map_or(0, |study| study.precedents.len()),
            View::Fuzzy => self.study().and_then(|study| study.inference.as_ref()).map_or(0, |run| run.fired.len()),
            View::WhatIf => self.knobs.all().len(),
        };
        self.row = motion.target(self.row.min(rows.saturating_sub(1)), rows, page);
    }

    fn browse(&mut self, motion: Motion, page: usize) {
        let total = self.data.shelf.as_ref().map_or(0, |shelf| shelf.total);
        self.browser.cursor = motion.target(self.browser.cursor, total, page);
    }

    /// Goes to a neighbour of the subject in the list that it came from.
    fn switch(&mut self, steps: isize) {
        if self.view == View::Cases || matches!(self.subject(), Some(Subject::Case(_))) {
            self.browse(Motion::Rows(steps), 1);
            let browsed = self.browser.selected(self.data.shelf.as_ref());
            if let Some((opened, browsed)) = self.opened.as_mut().zip(browsed) {
                *opened = Arc::clone(browsed);
            }
        } else {
            self.roster.go(Motion::Rows(steps), 1);
        }
        self.knobs.replicas = None;
        if self.view != View::WhatIf {
            self.row = 0;
        }
    }

    fn open(&mut self) {
        match (std::mem::replace(&mut self.overlay, Overlay::None), self.view, self.subject()) {
            (Overlay::None, View::Fleet, Some(_)) => self.show(View::Workload),
            (Overlay::None, View::Workload, Some(_)) => self.show(View::Why),
            (Overlay::None, View::Cases, Some(Subject::Case(case))) => {
                self.opened = Some(case);
                self.show(View::Why);
            }
            _ => {}
        }
    }

    fn back(&mut self) {
        let is_list_in_view = self.view == View::Cases || self.has_no_fleet() && self.subject().is_none();
        match (std::mem::replace(&mut self.overlay, Overlay::None), self.view) {
            (Overlay::Help | Overlay::Confirm(_), _) => {}
            (Overlay::None, _) if self.is_zoomed => self.is_zoomed = false,
            (Overlay::None, _) if is_list_in_view && self.browser.filter != Filter::default() => {
                self.browser.set_filter(Filter::default());
            }
            (Overlay::Search, _) | (_, View::Fleet) => self.set_search(String::new()),
            (_, view) if view != View::Cases && self.opened.is_some() => self.show(View::Cases),
            _ => self.show(View::Fleet),
        }
    }

    fn confirm(&mut self) -> Option<Effect> {
        let Overlay::Confirm(case) = std::mem::replace(&mut self.overlay, Overlay::None) else { return None };
        self.opened.take_if(|opened| opened.id == case.id);
        self.data.forgetting += 1;
        Some(Effect::Forget(case.id.clone()))
    }

    fn set_search(&mut self, search: String) {
        if self.view == View::Cases {
            let search = Some(search).filter(|search| !search.is_empty());
            self.browser.set_filter(Filter { search, ..self.browser.filter.clone() });
        } else {
            self.roster.search = search;
            self.roster.rank(&self.data);
        }
    }
}
