//! Colours and marks. The colours are the terminal's own, so they suit a light and a dark one, and
//! no state is told by colour alone.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use crate::advice::Direction;
use crate::situation::SlaState;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const KEY: Style = ACCENT.bold();
pub const CURSOR: Style = ACCENT.reversed().not_dim();
pub const LOAD: Style = Style::new().blue();
pub const ADVISED: Style = Style::new().magenta();
pub const GOOD: Style = Style::new().green();
pub const WARNING: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();

/// The mark and the style of an SLA state.
pub fn of_state(state: SlaState) -> (char, Style) {
    match state {
        SlaState::Green => ('●', GOOD),
        SlaState::Yellow => ('◆', WARNING),
        SlaState::Red => ('✖', BAD.bold()),
    }
}

/// The mark and the style of a change of the count.
pub fn of_direction(direction: Direction) -> (char, Style) {
    match direction {
        Direction::ScaleUp => ('▲', ADVISED.bold()),
        Direction::ScaleDown => ('▼', ACCENT.bold()),
        Direction::Hold => ('=', PLAIN),
    }
}

/// A tile of the heat map, from blue at -1 to orange at 1. It sets both colours, so any background suits it.
pub fn heat(level: f64) -> Style {
    const PALETTE: [u8; 11] = [33, 39, 75, 117, 153, 254, 223, 222, 215, 209, 203];
    let place = ((level.clamp(-1.0, 1.0) + 1.0) * 5.0).round() as usize;
    Style::new().fg(Color::Indexed(16)).bg(Color::Indexed(PALETTE[place]))
}

/// Takes the life out of all that is drawn in an area.
pub const FADED: Style = FAINT.not_bold().fg(Color::Reset).bg(Color::Reset);

/// For `NO_COLOR`. Bold, faint and reversed text stay.
pub fn remove_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.set_fg(Color::Reset).set_bg(Color::Reset);
    }
}
