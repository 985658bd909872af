//! Values as pictures of one row.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::dashboard::theme::FAINT;

/// A bar over `share` of `width` cells. A hundredth already shows.
pub fn bar(share: f64, width: u16, style: Style) -> Line<'static> {
    let filled = if share < 0.01 { 0 } else { (share.min(1.0) * f64::from(width)).ceil() as usize };
    Line::from(vec![
        Span::styled("▆".repeat(filled), style),
        Span::styled("·".repeat(usize::from(width) - filled), FAINT),
    ])
}

/// A handle at `share` of a track of `width` cells.
pub fn slider(share: f64, width: u16, style: Style) -> Line<'static> {
    let track = usize::from(width.saturating_sub(1));
    let before = (share.clamp(0.0, 1.0) * track as f64).round() as usize;
    Line::from(vec![Span::styled("━".repeat(before) + "●", style), Span::styled("─".repeat(track - before), FAINT)])
}

/// `values` in `width` cells, the newest at the right. A gap is a dot, never a low bar.
pub fn sparkline(values: &[Option<f64>], width: u16) -> String {
    let cells = values.len().min(width.into());
    let peak_of = |cell: usize| {
        let share = &values[cell * values.len() / cells..(cell + 1) * values.len() / cells];
        share.iter().flatten().copied().reduce(f64::max)
    };
    let peaks: Vec<_> = (0..cells).map(peak_of).collect();
    let top = peaks.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    // The floor is at most half of the top, so that noise on a steady load does not look like a wave.
    let floor = peaks.iter().flatten().copied().fold(top / 2.0, f64::min);
    // The full block is left out, since rows of it would touch.
    let mark =
        |value: f64| ['▁', '▂', '▃', '▄', '▅', '▆', '▇'][((value - floor) / (top - floor) * 6.0).round() as usize];
    let marks = peaks.into_iter().map(|peak| peak.map_or('·', mark));
    std::iter::repeat_n(' ', usize::from(width) - cells).chain(marks).collect()
}
