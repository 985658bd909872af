//! The control surface: the controller's change for every CPU and packet level, at the present count.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::dashboard::theme::{self, FAINT};
use crate::dashboard::widgets::{panel, write};
use crate::fuzzy::{Inputs, Rules};
use crate::text::counted;

/// The room for the labels of the packet axis.
const GUTTER: u16 = 4;

pub fn draw(rules: &Rules, inputs: &Inputs, area: Rect, buffer: &mut Buffer) {
    let inner =
        panel(buffer, area, "Surface", Line::styled(format!("at {}", counted(inputs.replicas, "replica")), FAINT));
    // Each tile carries its number, so that the map reads without colour.
    let tile = inputs.max_step.to_string().len() as u16 + 3;
    let (columns, rows) = (inner.width.saturating_sub(GUTTER) / tile, inner.height);
    if columns < 2 || rows < 2 {
        return;
    }
    let level = |place: u16, count: u16| f64::from(place) / f64::from(count - 1);
    let place_of = |level: f64, count: u16| (level.clamp(0.0, 1.0) * f64::from(count - 1)).round() as u16;
    let here = (place_of(inputs.x_cpu, columns), place_of(inputs.x_packets, rows));
    let left = inner.right() - columns * tile;
    for row in 0..rows {
        let y = inner.bottom() - 1 - row;
        for column in 0..columns {
            let tile_inputs = Inputs { x_cpu: level(column, columns), x_packets: level(row, rows), ..*inputs };
            let is_here = (column, row) == here;
            let delta = rules.delta(if is_here { inputs } else { &tile_inputs });
            let number = if delta.abs() < 0.5 { "·".to_owned() } else { format!("{:+}", delta.round()) };
            // The centroid never passes about four fifths of the largest step.
            let heat = theme::heat(delta / (0.8 * f64::from(inputs.max_step)));
            let (text, style) = if is_here { (format!("[{number}]"), heat.bold().reversed()) } else { (number, heat) };
            let place = Rect::new(left + column * tile, y, tile, 1);
            write(buffer, place, Line::styled(format!("{text:^0$}", tile.into()), style));
        }
    }
    for (y, label) in [(inner.y, "1"), (inner.y + rows / 2, "pkt"), (inner.bottom() - 1, "0")] {
        write(buffer, Rect::new(inner.x, y, left - inner.x - 1, 1), Line::styled(label, FAINT).right_aligned());
    }
    let axis = Rect::new(left, inner.bottom(), columns * tile, 1);
    for label in [Line::from(" 0 "), Line::from(" CPU ").centered(), Line::from(" 1 ").right_aligned()] {
        write(buffer, axis, label.style(FAINT));
    }
}
