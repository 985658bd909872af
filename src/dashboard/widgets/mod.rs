//! The parts that views are made of. Each stays inside the area that it is given, however small.

mod meter;
mod plot;
mod table;
mod text;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Widget};

pub use self::meter::{bar, slider, sparkline};
pub use self::plot::{Plot, Stroke, round_up};
pub use self::table::{Column, Table};
pub use self::text::{Branch, abridge, centre, fit, hanging, write, write_lines};
use super::theme::{FAINT, STRONG};

/// Draws a frame with a title, and a remark at its right if there is room. Gives the room inside.
pub fn panel<'a>(buffer: &mut Buffer, area: Rect, title: &str, remark: impl Into<Line<'a>>) -> Rect {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(FAINT).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    block.render(area, buffer);
    let edge = Rect { x: inner.x, width: inner.width, height: area.height.min(1), ..area };
    let (title, mut remark) = (Line::styled(format!(" {title} "), STRONG), remark.into());
    if remark.width() > 0 && title.width() + remark.width() + 3 <= edge.width.into() {
        remark.spans.insert(0, Span::raw(" "));
        remark.push_span(" ");
        write(buffer, edge, remark.right_aligned());
    }
    write(buffer, edge, title);
    inner
}
