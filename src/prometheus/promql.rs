//! Writing PromQL so that a name stays a name.

use std::fmt;

/// `text` as the inside of a double-quoted string. JSON's escapes are a subset of PromQL's.
pub fn escape_string(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// A regular expression that matches exactly the given names.
///
/// Only true metacharacters are escaped: Prometheus then looks the names up instead of scanning for them.
pub fn one_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut pattern = String::new();
    for (index, name) in names.into_iter().enumerate() {
        pattern.extend((index > 0).then_some('|'));
        for c in name.as_ref().chars() {
            pattern.extend(r"\.+*?()|[]{}^$".contains(c).then_some('\\'));
            pattern.push(c);
        }
    }
    pattern
}

/// A metric with matchers on its labels.
#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    metric: &'static str,
    matchers: Vec<String>,
}

impl Selector {
    pub fn new(metric: &'static str) -> Self {
        Self { metric, matchers: Vec::new() }
    }

    /// The same matchers on another metric.
    pub fn on(&self, metric: &'static str) -> Self {
        Self { metric, matchers: self.matchers.clone() }
    }

    /// Adds matchers that are part of the program.
    pub fn with(mut self, matchers: &'static str) -> Self {
        self.matchers.extend((!matchers.is_empty()).then(|| matchers.to_owned()));
        self
    }

    fn compare(mut self, label: &str, operator: &str, value: &str) -> Self {
        self.matchers.push(format!("{label}{operator}\"{}\"", escape_string(value)));
        self
    }

    pub fn is(self, label: &str, value: &str) -> Self {
        self.compare(label, "=", value)
    }

    pub fn other_than(self, label: &str, value: &str) -> Self {
        self.compare(label, "!=", value)
    }

    /// The label has `value`, or any value but the empty one.
    pub fn narrowed_to(self, label: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.is(label, value),
            None => self.other_than(label, ""),
        }
    }

    pub fn matches(self, label: &str, pattern: &str) -> Self {
        self.compare(label, "=~", pattern)
    }

    pub fn any_of(self, label: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.matches(label, &one_of(values))
    }

    /// The rate of these counters over `window` seconds.
    pub fn rate(&self, window: u32) -> String {
        format!("rate({self}[{window}s])")
    }

    /// Like [`Self::rate`], for counters that are sampled at uneven times, as cAdvisor's are.
    ///
    /// `rate` takes a long gap at either end of its window for idleness, which on a stock kubelet has hidden more
    /// than half of the load. A restarted container is a new series; where it is not, its fall gives no value.
    pub fn slope(&self, window: u32) -> String {
        format!("(deriv({self}[{window}s]) >= 0)")
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.metric)?;
        if self.matchers.is_empty() { Ok(()) } else { write!(f, "{{{}}}", self.matchers.join(",")) }
    }
}

/// When a query is evaluated: `len` times, `step` seconds apart, from `start` in Unix seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Grid {
    pub start: i64,
    pub step: i64,
    pub len: usize,
}

impl Grid {
    pub fn time(&self, index: usize) -> i64 {
        self.start + self.step * index as i64
    }

    /// The last time. Both ends of a range query are inclusive.
    pub fn end(&self) -> i64 {
        self.time(self.len.saturating_sub(1))
    }

    /// Which step `time` is, if it lies on the grid's span.
    pub fn index(&self, time: f64) -> Option<usize> {
        let index = ((time - self.start as f64) / self.step as f64).round();
        (0.0..self.len as f64).contains(&index).then_some(index as usize)
    }

    /// Consecutive grids of at most `len` steps, which share no time.
    pub fn chunks(self, len: usize) -> impl DoubleEndedIterator<Item = Self> {
        (0..self.len).step_by(len).map(move |at| Self { start: self.time(at), len: len.min(self.len - at), ..self })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_cannot_leave_its_matcher() {
        let selector = Selector::new("up").is("job", "a\"} or x{\\").any_of("pod", ["api-1", "a.b|.*"]);
        assert_eq!(selector.to_string(), r#"up{job="a\"} or x{\\",pod=~"api-1|a\\.b\\|\\.\\*"}"#);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(60))]
        #[test]
        fn a_list_of_names_matches_those_names_only(names in prop::collection::vec("[ -~]{1,5}", 1..4), other in "[ -~]{1,5}") {
            let pattern = regex::Regex::new(&format!("^(?:{})$", one_of(&names))).unwrap();
            prop_assert!(names.iter().all(|name| pattern.is_match(name)));
            prop_assert_eq!(pattern.is_match(&other), names.contains(&other));
        }

        #[test]
        fn chunks_cover_each_step_once(len in 0usize..500, size in 1usize..90) {
            let grid = Grid { start: 600, step: 60, len };
            let times = grid.chunks(size).flat_map(|chunk| (0..chunk.len).map(move |index| chunk.time(index)));
            prop_assert!(times.eq((0..len).map(|index| grid.time(index))));
        }
    }
}
