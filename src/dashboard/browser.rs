//! The list of cases: its filter, its order and its cursor. Only the stretch around the cursor is loaded.

use std::sync::Arc;

use strum::VariantArray;

use super::keys::Sift;
use super::snapshot::Shelf;
use crate::advice::Direction;
use crate::case::{Case, Origin};
use crate::situation::SlaState;
use crate::store::{Filter, Listing, Order};

/// The cases of the cursor's stretch are loaded, with one stretch on either side.
const STRETCH: usize = 128;

#[derive(Debug, Default)]
pub struct Browser {
    pub filter: Filter,
    pub order: Order,
    pub is_reversed: bool,
    pub cursor: usize,
}

/// The choice after `present`, and none after the last.
fn after<T: PartialEq + Copy>(present: Option<T>, choices: &[T]) -> Option<T> {
    let place = choices.iter().position(|choice| Some(*choice) == present);
    choices.get(place.map_or(0, |place| place + 1)).copied()
}

impl Browser {
    pub fn listing(&self) -> Listing {
        Listing {
            filter: self.filter.clone(),
            order: self.order,
            descending: self.order.descends() != self.is_reversed,
            offset: (self.cursor / STRETCH).saturating_sub(1) * STRETCH,
            limit: 3 * STRETCH,
        }
    }

    /// Whether `stretch` is part of this list, and not of one under another filter or order.
    pub fn lists(&self, stretch: &Shelf) -> bool {
        Listing { offset: stretch.listing.offset, ..self.listing() } == stretch.listing
    }

    pub fn selected<'a>(&self, stretch: Option<&'a Shelf>) -> Option<&'a Arc<Case>> {
        stretch.filter(|stretch| self.lists(stretch))?.case(self.cursor)
    }

    /// Keeps the cursor on its case as others arrive, unless it is at the top.
    pub fn follow(&mut self, old: Option<&Shelf>, new: &Shelf) {
        if self.lists(new) {
            let selected = self.selected(old).filter(|_| self.cursor > 0);
            let place = selected.and_then(|selected| new.cases.iter().position(|case| case.id == selected.id));
            self.cursor =
                place.map_or(self.cursor, |place| new.listing.offset + place).min(new.total.saturating_sub(1));
        }
    }

    pub fn sift(&mut self, by: Sift) {
        let Filter { outcome, action, origin, .. } = &mut self.filter;
        match by {
            Sift::Outcome => *outcome = after(*outcome, &[SlaState::Red, SlaState::Yellow, SlaState::Green]),
            Sift::Action => *action = after(*action, &[Direction::ScaleUp, Direction::ScaleDown, Direction::Hold]),
            Sift::Origin => *origin = after(*origin, &[Origin::Observed, Origin::Imported, Origin::Simulated]),
            Sift::Order => self.order = after(Some(self.order), Order::VARIANTS).unwrap_or_default(),
        }
        self.cursor = 0;
    }

    pub fn set_filter(&mut self, filter: Filter) {
        (self.filter, self.cursor) = (filter, 0);
    }
}
