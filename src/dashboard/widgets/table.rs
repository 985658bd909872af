//! A table that drops its least important columns in a narrow window, and builds only the rows in view.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::write;
use crate::dashboard::theme::{CURSOR, FAINT, STRONG};

/// Columns from this rank on go before the gaps between columns are narrowed.
const EXTRA: u8 = 5;

#[derive(Debug, Clone, Copy)]
pub struct Column {
    title: &'static str,
    width: u16,
    /// It takes a share of the spare cells, until it has this many.
    widest: u16,
    is_right_aligned: bool,
    /// The cursor's highlight ends before it, since a reversed picture would read upside down.
    is_picture: bool,
    /// Where room is short, the highest rank goes first; 0 stays.
    rank: u8,
}

impl Column {
    pub const fn left(title: &'static str, width: u16) -> Self {
        Self { title, width, widest: width, is_right_aligned: false, is_picture: false, rank: 0 }
    }

    pub const fn right(title: &'static str, width: u16) -> Self {
        Self { is_right_aligned: true, ..Self::left(title, width) }
    }

    pub const fn picture(title: &'static str, width: u16) -> Self {
        Self { is_picture: true, ..Self::left(title, width) }
    }

    pub const fn up_to(self, widest: u16) -> Self {
        Self { widest, ..self }
    }

    pub const fn optional(self, rank: u8) -> Self {
        Self { rank, ..self }
    }
}

pub struct Table<const N: usize> {
    columns: [Column; N],
    area: Rect,
    gap: u16,
    /// Zero for a column that was dropped.
    pub widths: [u16; N],
}

impl<const N: usize> Table<N> {
    pub fn new(area: Rect, columns: [Column; N]) -> Self {
        let mut widths = columns.map(|column| column.width);
        let needed = |widths: &[u16; N], gap| widths.iter().filter(|w| **w > 0).map(|w| w + gap).sum::<u16>() - gap;
        for (gap, lowest_rank) in [(2, EXTRA), (1, 1)] {
            while needed(&widths, gap) > area.width {
                let optional = (0..N).filter(|at| widths[*at] > 0 && columns[*at].rank >= lowest_rank);
                let Some(least) = optional.max_by_key(|at| columns[*at].rank) else { break };
                widths[least] = 0;
            }
        }
        let gap = if needed(&widths, 2) <= area.width { 2 } else { 1 };
        for _ in needed(&widths, gap)..area.width {
            let growing = (0..N).filter(|at| (1..columns[*at].widest).contains(&widths[*at]));
            let Some(least_grown) = growing.min_by_key(|at| widths[*at] - columns[*at].width) else { break };
            widths[least_grown] += 1;
        }
        Self { columns, area, gap, widths }
    }

    /// Draws the heading, unless it is blank, and as many of the `rows` as fit, with the cursor in the middle.
    pub fn draw<'a>(
        &self,
        buffer: &mut Buffer,
        rows: usize,
        cursor: Option<usize>,
        cells: impl Fn(usize) -> [Line<'a>; N],
    ) {
        let mut places = self.area.rows();
        let has_heading = self.columns.iter().any(|column| !column.title.is_empty());
        if let Some(place) = has_heading.then(|| places.next()).flatten() {
            self.draw_row(buffer, place, self.columns.map(|column| Line::styled(column.title, FAINT.bold())));
        }
        let room = usize::from(self.area.height.saturating_sub(has_heading.into()));
        let cursor = cursor.map(|cursor| cursor.min(rows.saturating_sub(1)));
        let first = cursor.unwrap_or(0).saturating_sub(room / 2).min(rows.saturating_sub(room));
        for (place, row) in places.zip(first..rows) {
            self.draw_row(buffer, place, cells(row));
            if cursor == Some(row) {
                buffer.set_style(place, STRONG);
                buffer.set_style(Rect { width: self.highlighted().min(place.width), ..place }, CURSOR);
                write(buffer, Rect { x: place.x.saturating_sub(1), width: 1, ..place }, Line::styled("›", CURSOR));
            }
        }
        if rows > room && room > 0 {
            let position = cursor.map_or(format!(" {} more ", rows - room), |row| format!(" {} of {rows} ", row + 1));
            write(buffer, Rect { y: self.area.bottom(), ..self.area }, Line::styled(position, FAINT).right_aligned());
        }
    }

    fn highlighted(&self) -> u16 {
        let picture = (0..N).find(|at| self.columns[*at].is_picture && self.widths[*at] > 0);
        let before =
            |at: usize| self.widths[..at].iter().filter(|width| **width > 0).map(|width| width + self.gap).sum::<u16>();
        picture.map_or(self.area.width, |at| before(at).saturating_sub(1))
    }

    fn draw_row(&self, buffer: &mut Buffer, place: Rect, cells: [Line; N]) {
        let mut x = place.x;
        for ((column, width), cell) in self.columns.iter().zip(self.widths).zip(cells) {
            if width > 0 {
                let cell = if column.is_right_aligned { cell.right_aligned() } else { cell };
                write(buffer, Rect { x, width, ..place }.intersection(place), cell);
                x += width + self.gap;
            }
        }
    }
}
