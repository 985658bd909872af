//! Text that is cut, wrapped and nested by the cells that it takes on the screen.

use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::dashboard::theme::FAINT;

/// The longest start of `span` that takes at most `width` cells.
fn head(span: &Span, width: usize) -> String {
    let mut used = 0;
    let graphemes = span.styled_graphemes(Style::new()).map(|grapheme| grapheme.symbol);
    let fits = |symbol: &&str| {
        used += symbol.width();
        used <= width
    };
    graphemes.take_while(fits).collect()
}

/// `line` in at most `width` cells, with an ellipsis where it was cut.
pub fn fit(mut line: Line, width: usize) -> Line {
    if line.width() <= width {
        return line;
    }
    let mut room = width.saturating_sub(1);
    for mut span in std::mem::take(&mut line.spans) {
        if span.width() > room {
            span.content = (head(&span, room) + if width > 0 { "…" } else { "" }).into();
            line.spans.push(span);
            break;
        }
        room -= span.width();
        line.spans.push(span);
    }
    line
}

/// Writes `line` into the first row of `area`, in its own style whatever was there.
pub fn write<'a>(buffer: &mut Buffer, area: Rect, line: impl Into<Line<'a>>) {
    let area = area.intersection(buffer.area);
    if area.is_empty() {
        return;
    }
    let line = fit(line.into(), area.width.into());
    let spare = area.width.saturating_sub(line.width() as u16);
    let indent = match line.alignment {
        Some(Alignment::Right) => spare,
        Some(Alignment::Center) => spare / 2,
        _ => 0,
    };
    buffer.set_style(Rect::new(area.x + indent, area.y, area.width - spare, 1), Style::reset());
    buffer.set_line(area.x + indent, area.y, &line, area.width - spare);
}

/// Writes `lines` from the top of `area`. Under it, on a panel's frame, it counts those that did not fit.
pub fn write_lines(buffer: &mut Buffer, area: Rect, lines: Vec<Line>) {
    let hidden = lines.len().saturating_sub(area.height.into());
    if hidden > 0 && !area.is_empty() {
        write(
            buffer,
            Rect { y: area.bottom(), ..area },
            Line::styled(format!(" {hidden} more "), FAINT).right_aligned(),
        );
    }
    for (row, line) in area.rows().zip(lines) {
        write(buffer, row, line);
    }
}

/// Writes `lines` as a block in the middle of `area`.
pub fn centre(buffer: &mut Buffer, area: Rect, lines: Vec<Line>) {
    let width = lines.iter().map(Line::width).max().unwrap_or(0).min(area.width.into()) as u16;
    let height = lines.len().min(area.height.into()) as u16;
    let block = Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width, height);
    for (row, line) in block.rows().zip(lines) {
        write(buffer, row, line);
    }
}

/// `text` wrapped to `width` after `lead`, with the later lines indented by `indent`.
pub fn hanging(lead: Span<'static>, text: &str, indent: usize, width: u16) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let (mut used, mut line) = (lead.width(), Line::from(lead));
    for word in text.split_whitespace() {
        if used + word.width() > width.into() && used > indent {
            lines.push(std::mem::replace(&mut line, Line::from(" ".repeat(indent))));
            used = indent;
        }
        used += word.width() + 1;
        line.push_span(if used > width.into() { word.to_owned() } else { format!("{word} ") });
    }
    lines.push(line);
    lines
}

/// The lines of `paragraphs` that fit `area`. Each keeps its first, and the earlier ones get the room that is left.
pub fn abridge(paragraphs: Vec<Vec<Line>>, area: Rect) -> Vec<Line> {
    let mut spare = usize::from(area.height).saturating_sub(paragraphs.len());
    let shorten = |mut lines: Vec<_>| {
        let more = spare.min(lines.len().saturating_sub(1));
        spare -= more;
        if lines.len() > more + 1 {
            lines.truncate(more + 1);
            Line::push_span(&mut lines[more], "…");
        }
        lines
    };
    paragraphs.into_iter().flat_map(shorten).collect()
}

/// A line of a tree, with those under it.
pub struct Branch(pub Line<'static>, pub Vec<Branch>);

impl Branch {
    pub fn leaf(line: impl Into<Line<'static>>) -> Self {
        Self(line.into(), Vec::new())
    }

    pub fn lines(self) -> Vec<Line<'static>> {
        let Self(root, children) = self;
        let (mut lines, count) = (vec![root], children.len());
        for (place, child) in children.into_iter().enumerate() {
            let [fork, stem] = if place + 1 == count { ["└ ", "  "] } else { ["├ ", "│ "] };
            for (depth, mut line) in child.lines().into_iter().enumerate() {
                line.spans.insert(0, Span::styled(if depth == 0 { fork } else { stem }, FAINT));
                lines.push(line);
            }
        }
        lines
    }
}
