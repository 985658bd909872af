//! What each key means.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEventKind};
use strum::VariantArray;

use super::app::{Overlay, View};

/// Something that the user asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Quit,
    Help,
    Show(View),
    /// To the next view or the one before.
    Turn(isize),
    Move(Motion),
    /// Left or right.
    Sideways(isize),
    /// To the next workload or the one before.
    Switch(isize),
    Open,
    Back,
    Search,
    Type(String),
    Erase,
    Clear,
    Sift(Sift),
    CasesOfWorkload,
    Forget,
    Confirm,
    Reverse,
    Zoom,
    Span,
    Pause,
}

/// A move of the cursor in a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Rows(isize),
    Pages(isize),
    First,
    Last,
}

impl Motion {
    /// Where it leads from `row` in a list of `rows`.
    pub fn target(self, row: usize, rows: usize, page: usize) -> usize {
        let target = match self {
            Self::Rows(steps) => row.saturating_add_signed(steps),
            Self::Pages(steps) => row.saturating_add_signed(steps * page as isize),
            Self::First => 0,
            Self::Last => usize::MAX,
        };
        target.min(rows.saturating_sub(1))
    }
}

/// A property by which the list of cases is filtered or sorted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sift {
    Outcome,
    Action,
    Origin,
    Order,
}

/// Whether `event` is worth a frame. A moving mouse is not.
pub fn matters(event: &Event) -> bool {
    event.as_mouse_event().is_none_or(|mouse| wheel(mouse.kind).is_some())
}

/// What `event` asks for while `overlay` is shown.
pub fn action(event: Event, overlay: &Overlay) -> Option<Action> {
    match (event, overlay) {
        (Event::Key(key), _) if key.is_release() => None,
        (Event::Key(key), _) if is_control(key) && key.code == KeyCode::Char('c') => Some(Action::Quit),
        (Event::Key(key), Overlay::None) => browsing(key),
        (Event::Key(key), Overlay::Search) => searching(key),
        (Event::Key(key), Overlay::Confirm(_)) if key == KeyCode::Char('y').into() => Some(Action::Confirm),
        (Event::Key(_), Overlay::Confirm(_) | Overlay::Help) => Some(Action::Back),
        // Pasted text is never taken for keys, which might forget a case.
        (Event::Paste(text), Overlay::Search) => Some(Action::Type(text.trim().to_owned())),
        (Event::Mouse(mouse), Overlay::None | Overlay::Search) => wheel(mouse.kind),
        _ => None,
    }
}

fn is_control(key: KeyEvent) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL)
}

fn wheel(kind: MouseEventKind) -> Option<Action> {
    match kind {
        MouseEventKind::ScrollDown => Some(Action::Move(Motion::Rows(1))),
        MouseEventKind::ScrollUp => Some(Action::Move(Motion::Rows(-1))),
        _ => None,
    }
}

fn browsing(key: KeyEvent) -> Option<Action> {
    use KeyCode::{BackTab, Char, Delete, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up};
    Some(match key.code {
        Char('d' | 'f') if is_control(key) => Action::Move(Motion::Pages(1)),
        Char('u' | 'b') if is_control(key) => Action::Move(Motion::Pages(-1)),
        Char(_) if is_control(key) => return None,
        Char('q') => Action::Quit,
        Char('?') => Action::Help,
        Char(digit @ '1'..='9') => Action::Show(*View::VARIANTS.get(digit as usize - '1' as usize)?),
        Tab => Action::Turn(1),
        BackTab => Action::Turn(-1),
        Down | Char('j') => Action::Move(Motion::Rows(1)),
        Up | Char('k') => Action::Move(Motion::Rows(-1)),
        PageDown => Action::Move(Motion::Pages(1)),
        PageUp => Action::Move(Motion::Pages(-1)),
        Home | Char('g') => Action::Move(Motion::First),
        End | Char('G') => Action::Move(Motion::Last),
        Right | Char('l') => Action::Sideways(1),
        Left | Char('h') => Action::Sideways(-1),
        Char(']') => Action::Switch(1),
        Char('[') => Action::Switch(-1),
        Enter => Action::Open,
        Esc => Action::Back,
        Char('/') => Action::Search,
        Char('o') => Action::Sift(Sift::Outcome),
        Char('a') => Action::Sift(Sift::Action),
        Char('i') => Action::Sift(Sift::Origin),
        Char('s') => Action::Sift(Sift::Order),
        Char('r') => Action::Reverse,
        Char('c') => Action::CasesOfWorkload,
        Delete | Char('d') => Action::Forget,
        Char('z') => Action::Zoom,
        Char('t') => Action::Span,
        Char(' ') => Action::Pause,
        _ => return None,
    })
}

fn searching(key: KeyEvent) -> Option<Action> {
    match key.code {
        KeyCode::Backspace => Some(Action::Erase),
        KeyCode::Char('h') if is_control(key) => Some(Action::Erase),
        KeyCode::Char('u' | 'w') if is_control(key) => Some(Action::Clear),
        KeyCode::Char(letter) if !is_control(key) => Some(Action::Type(letter.into())),
        KeyCode::Enter | KeyCode::Esc | KeyCode::Up | KeyCode::Down => browsing(key),
        _ => None,
    }
}
