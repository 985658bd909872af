//! Generated series, encoded for Prometheus' remote write.

use std::collections::HashMap;
use std::ops::Range;

use prost::Message;

/// Series being drawn. Each is named as `metric label=value label=value`, and has a value or none at each step.
pub struct Tape {
    start: i64,
    interval: i64,
    /// The steps that are being drawn now.
    pub steps: Range<usize>,
    totals: HashMap<String, f64>,
    series: Vec<TimeSeries>,
}

impl Tape {
    pub(super) fn new(start: i64, interval: i64) -> Self {
        Self { start, interval, steps: 0..0, totals: HashMap::new(), series: Vec::new() }
    }

    /// What was drawn since the last call, as the body of a remote write.
    pub(super) fn take(&mut self) -> Vec<u8> {
        let request = WriteRequest { series: std::mem::take(&mut self.series) };
        snap::raw::Encoder::new().compress_vec(&request.encode_to_vec()).unwrap()
    }

    pub fn gauge<V: Into<Option<f64>>>(&mut self, name: &str, mut value: impl FnMut(usize) -> V) {
        let sample = |step| Some(Sample { value: value(step).into()?, time: self.millis(step) });
        let samples: Vec<_> = self.steps.clone().filter_map(sample).collect();
        if !samples.is_empty() {
            self.series.push(TimeSeries { labels: labels(name), samples, histograms: Vec::new() });
        }
    }

    /// A counter that grows by `rate` each second.
    pub fn counter<V: Into<Option<f64>>>(&mut self, name: &str, rate: impl Fn(usize) -> V) {
        let (mut total, interval) = (self.totals.get(name).copied().unwrap_or_default(), self.interval as f64);
        self.gauge(name, |step| {
            total += rate(step).into()? * interval;
            Some(total)
        });
        self.totals.insert(name.to_owned(), total);
    }

    /// A native histogram whose bucket up to 2^(`first` + i) grows by `rates[i]` each second.
    pub fn native(&mut self, name: &str, first: i32, rates: &[i64]) {
        let histogram = |step: usize| {
            let counts: Vec<_> = rates.iter().map(|rate| rate * self.interval * (step as i64 + 1)).collect();
            let deltas = counts.iter().scan(0, |last, count| Some(count - std::mem::replace(last, *count))).collect();
            let spans = vec![Span { offset: first, length: rates.len() as u32 }];
            Histogram { count: counts.iter().sum::<i64>() as u64, spans, deltas, time: self.millis(step) }
        };
        let histograms = self.steps.clone().map(histogram).collect();
        self.series.push(TimeSeries { labels: labels(name), samples: Vec::new(), histograms });
    }

    fn millis(&self, step: usize) -> i64 {
        1000 * (self.start + self.interval * step as i64)
    }
}

fn labels(name: &str) -> Vec<Label> {
    let pairs = name.split_whitespace().map(|word| word.split_once('=').unwrap_or(("__name__", word)));
    let mut labels: Vec<_> = pairs.map(|(name, value)| Label { name: name.into(), value: value.into() }).collect();
    labels.sort_by(|a, b| a.name.cmp(&b.name));
    labels
}

// The messages of remote write 1.0, as far as they are used here.

#[derive(Message)]
struct WriteRequest {
    #[prost(message, repeated, tag = "1")]
    series: Vec<TimeSeries>,
}

#[derive(Message)]
struct TimeSeries {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    histograms: Vec<Histogram>,
}

#[derive(Message)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct Sample {
    #[prost(double, tag = "1")]
    value: f64,
    #[prost(int64, tag = "2")]
    time: i64,
}

#[derive(Message)]
struct Histogram {
    #[prost(uint64, tag = "1")]
    count: u64,
    #[prost(message, repeated, tag = "11")]
    spans: Vec<Span>,
    #[prost(sint64, repeated, tag = "12")]
    deltas: Vec<i64>,
    #[prost(int64, tag = "15")]
    time: i64,
}

#[derive(Message)]
struct Span {
    #[prost(sint32, tag = "1")]
    offset: i32,
    #[prost(uint32, tag = "2")]
    length: u32,
}
