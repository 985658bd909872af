//! Making users' text safe to show.

use std::borrow::Cow;

/// Escapes the characters that would steer a terminal or reorder a line, so that a name stays text.
///
/// ```
/// assert_eq!(cbr::text::printable("api\u{1b}[2J\n"), "api\\u{1b}[2J\\n");
/// assert_eq!(cbr::text::printable("店/結帳"), "店/結帳");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// A count with its noun: "1 replica", "7 replicas".
pub fn counted<N: std::fmt::Display + PartialEq + From<u8> + Copy>(count: N, noun: &str) -> String {
    let plural = if count == N::from(1) { "" } else { "s" };
    format!("{count} {noun}{plural}")
}
