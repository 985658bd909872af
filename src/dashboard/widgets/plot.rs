//! Functions drawn in braille dots, two across and four down in each cell.
//!
//! Ratatui's chart joins points across gaps and spends two rows on its axis, which a chart of five
//! rows cannot spare. This one leaves gaps open, and writes the axis on the panel's frame.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::write;
use crate::dashboard::theme::FAINT;

const BRAILLE: u32 = 0x2800;
/// The bit of each dot, by its column and its row from the top.
const DOTS: [[u8; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stroke {
    Line,
    /// Filled down to zero. What is drawn later replaces its cells.
    Area,
    /// Like `Area`, with every other dot.
    Shade,
}

pub struct Plot<'a> {
    buffer: &'a mut Buffer,
    area: Rect,
    x: Range<f64>,
    top: f64,
    /// The dots of the lines so far, which later lines join.
    lines: Vec<u8>,
    /// Where the last label of the x axis ended.
    labelled: u16,
}

/// The next round number from `value` on, whose half is round too.
pub fn round_up(value: f64) -> f64 {
    let value = if value > 0.0 { value } else { 1.0 };
    let scale = 10f64.powf(value.log10().floor());
    let steps = [1.0, 1.2, 1.6, 2.0, 2.4, 3.0, 4.0, 5.0, 6.0, 8.0].map(|step| step * scale);
    steps.into_iter().find(|step| *step >= value).unwrap_or(10.0 * scale)
}

impl<'a> Plot<'a> {
    /// A plot of `x` and of 0 to `top` in the room inside a panel.
    pub fn new(buffer: &'a mut Buffer, area: Rect, x: Range<f64>, top: f64) -> Self {
        Self { buffer, area, x, top, lines: vec![0; area.area() as usize], labelled: area.x }
    }

    /// Gives the left edge to the labels of the y axis.
    pub fn with_scale(mut self, label: impl Fn(f64) -> String) -> Self {
        let Rect { x, y, width, height } = self.area;
        let gutter = width.min(6);
        let middle = (height >= 7).then_some((self.row(self.top / 2.0) - y, self.top / 2.0));
        for (row, value) in [(0, self.top), (height.saturating_sub(1), 0.0)].into_iter().chain(middle) {
            let place = Rect::new(x, y + row, gutter.saturating_sub(1), height.min(1));
            write(self.buffer, place, Line::styled(label(value), FAINT).right_aligned());
        }
        self.area = Rect { x: x + gutter, width: width - gutter, ..self.area };
        self
    }

    pub fn width(&self) -> u16 {
        self.area.width
    }

    /// Draws the value that `of` gives for each stretch of the x axis. One above the top is drawn at the top.
    pub fn curve(&mut self, stroke: Stroke, style: Style, of: impl Fn(Range<f64>) -> Option<f64>) {
        if self.area.is_empty() {
            return;
        }
        let (width, floor) = (usize::from(self.area.width), usize::from(self.area.height) * 4 - 1);
        let step = (self.x.end - self.x.start) / (2 * width) as f64;
        let (mut cells, mut previous) = (vec![0_u8; self.area.area() as usize], None::<usize>);
        for column in 0..2 * width {
            let from = self.x.start + step * column as f64;
            let row = of(from..from + step).map(|value| self.dot_row(value));
            let joined = std::mem::replace(&mut previous, row);
            let Some(row) = row else { continue };
            let rows = match (stroke, joined) {
                (Stroke::Area | Stroke::Shade, _) => row..=floor,
                (Stroke::Line, Some(joined)) => row.min(joined + 1)..=row.max(joined.saturating_sub(1)),
                (Stroke::Line, None) => row..=row,
            };
            for dot in rows.filter(|dot| stroke != Stroke::Shade || *dot == row || (dot + column) % 2 == 0) {
                cells[dot / 4 * width + column / 2] |= DOTS[column % 2][dot % 4];
            }
        }
        for (place, mut dots) in cells.into_iter().enumerate().filter(|(_, dots)| *dots != 0) {
            if stroke == Stroke::Line {
                self.lines[place] |= dots;
                dots = self.lines[place];
            }
            let cell = &mut self.buffer[(self.area.x + (place % width) as u16, self.area.y + (place / width) as u16)];
            cell.reset();
            cell.set_char(char::from_u32(BRAILLE + u32::from(dots)).unwrap_or(' ')).set_style(style);
        }
    }

    /// A dashed line across at `y`, behind the curves.
    pub fn level(&mut self, y: f64, style: Style) {
        self.fill_blanks(Rect { y: self.row(y), height: 1, ..self.area }, "╌", style);
    }

    /// Restyles all that is drawn from the row of `y` upward.
    pub fn tint_above(&mut self, y: f64, style: Style) {
        self.buffer
            .set_style(Rect { height: self.row(y) - self.area.y + 1, ..self.area }.intersection(self.area), style);
    }

    /// A line upward at `x`, behind the curves, with `label` on the axis.
    pub fn rule(&mut self, x: f64, label: &str, style: Style) {
        self.fill_blanks(Rect { x: self.column(x), width: 1, ..self.area }, "│", style);
        self.put(x, self.area.bottom(), Span::styled(format!(" {label} "), style));
    }

    /// Writes `text` centred on a point.
    pub fn mark(&mut self, x: f64, y: f64, text: Span) {
        self.put(x, self.row(y), text);
    }

    /// Marks a point, with its name on the left where there is room, and else on the right.
    pub fn point(&mut self, x: f64, y: f64, name: &str, style: Style) {
        let (column, before) = (self.column(x), name.len() as u16 + 1);
        let (start, text) = match column.checked_sub(before).filter(|start| *start >= self.area.x) {
            Some(start) => (start, format!("{name} ◉")),
            None => (column, format!("◉ {name}")),
        };
        let place = Rect::new(start, self.row(y), before + 1, 1).intersection(self.area);
        write(self.buffer, place, Span::styled(text, style));
    }

    /// Labels `x` on the frame, unless that would touch the label before or a rule's.
    pub fn label(&mut self, x: f64, text: &str) {
        let text = Span::styled(format!(" {text} "), FAINT);
        let place = self.place(x, self.area.bottom(), &text);
        let is_frame = |position| self.buffer.cell(position).is_some_and(|cell| cell.symbol() == "─");
        if place.x >= self.labelled && place.positions().all(is_frame) {
            self.labelled = place.right();
            write(self.buffer, place, text);
        }
    }

    fn put(&mut self, x: f64, row: u16, text: Span) {
        let place = self.place(x, row, &text);
        write(self.buffer, place, text);
    }

    fn place(&self, x: f64, row: u16, text: &Span) -> Rect {
        let width = self.area.width.min(text.width() as u16);
        let start = self.column(x).saturating_sub(width / 2).clamp(self.area.x, self.area.right() - width);
        Rect::new(start, row, width, self.area.height.min(1))
    }

    fn fill_blanks(&mut self, area: Rect, symbol: &str, style: Style) {
        for position in area.intersection(self.area).positions() {
            if self.buffer[position].symbol() == " " {
                self.buffer[position].set_symbol(symbol).set_style(style);
            }
        }
    }

    fn column(&self, x: f64) -> u16 {
        let share = (x - self.x.start) / (self.x.end - self.x.start);
        self.area.x + ((share * f64::from(self.area.width)) as u16).min(self.area.width.saturating_sub(1))
    }

    fn dot_row(&self, y: f64) -> usize {
        let floor = (usize::from(self.area.height) * 4).saturating_sub(1);
        floor - ((y / self.top).clamp(0.0, 1.0) * floor as f64).round() as usize
    }

    fn row(&self, y: f64) -> u16 {
        self.area.y + (self.dot_row(y) / 4) as u16
    }
}
