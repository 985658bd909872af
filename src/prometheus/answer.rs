//! The JSON that the HTTP API answers with.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::histogram::Histogram;

/// What surrounds every answer.
#[derive(Debug, Deserialize)]
pub struct Envelope<T> {
    pub status: String,
    pub data: Option<T>,
    #[serde(default)]
    pub error: String,
    warnings: Option<Vec<String>>,
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
}

impl<T> Envelope<T> {
    /// Why this answer lacks data, if it does. Remarks on a query's style also arrive as warnings.
    pub fn partial(&self) -> Option<&str> {
        let loss = self.warnings.iter().flatten().find(|warning| !warning.starts_with("PromQL "));
        loss.map(String::as_str).or(self.is_partial.then_some("some storage nodes did not answer"))
    }
}

/// The `data` of an instant or a range query.
#[derive(Debug, Default, Deserialize)]
pub struct Results {
    pub result: Vec<Series>,
}

/// A series' labels.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Labels(BTreeMap<String, String>);

impl Labels {
    /// A label's value. As in PromQL, an absent label is empty.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// The labels whose names start with `prefix`: the rest of each name, and its value.
    pub fn with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }
}

/// One series of an answer.
#[derive(Debug, Deserialize)]
pub struct Series {
    #[serde(default, rename = "metric")]
    pub labels: Labels,
    value: Option<(f64, Number)>,
    #[serde(default)]
    values: Vec<(f64, Number)>,
    histogram: Option<(f64, Native)>,
    #[serde(default)]
    histograms: Vec<(f64, Native)>,
}

impl Series {
    /// Times with their values. NaN, infinite and negative values measure nothing, and are left out.
    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        let all = self.value.iter().chain(&self.values).map(|(time, value)| (*time, value.0));
        all.filter(|(_, value)| (0.0..=MAX_VALUE).contains(value))
    }

    /// The value of an instant query.
    pub fn value(&self) -> Option<f64> {
        self.points().next().map(|(_, value)| value)
    }

    /// Times with their native histograms.
    pub fn histograms(&self) -> impl Iterator<Item = (f64, Histogram)> {
        self.histogram.iter().chain(&self.histograms).map(|(time, native)| {
            let bins = native.buckets.iter().map(|(_, lower, upper, count)| (lower.0, upper.0, count.0));
            (*time, Histogram::from_bins(bins))
        })
    }
}

/// Above any real measurement, and far enough below the largest float for sums to stay finite.
const MAX_VALUE: f64 = 1e15;

#[derive(Debug, Deserialize)]
struct Native {
    /// Which ends are inclusive, the lower and the upper bound, and the count.
    #[serde(default)]
    buckets: Vec<(IgnoredAny, Number, Number, Number)>,
}

/// A float written as a string, which is how the API carries NaN and infinities.
#[derive(Debug, Clone, Copy)]
struct Number(f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;
        impl de::Visitor<'_> for Text {
            type Value = Number;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number in quotes")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
                text.parse().map(Number).map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> serde_json::Result<Envelope<Results>> {
        serde_json::from_str(text)
    }

    #[test]
    fn nan_and_infinities_are_gaps_and_never_zero() {
        let values = r#"[[1,"NaN"],[2,"+Inf"],[3.5,"0"],[4,"-Inf"],[5,"-1"],[6,"2e3"]]"#;
        let answer = parse(&format!(r#"{{"status":"success","data":{{"result":[{{"values":{values}}}]}}}}"#));
        let points: Vec<_> = answer.unwrap().data.unwrap().result[0].points().collect();
        assert_eq!(points, [(3.5, 0.0), (6.0, 2000.0)]);
    }

    #[test]
    fn lost_data_is_partial_but_a_remark_on_style_is_not() {
        let partial = |rest: &str| parse(&format!(r#"{{"status":"success",{rest}}}"#)).unwrap().partial().is_some();
        assert!(partial(r#""warnings":["receive-2: context deadline exceeded"]"#));
        assert!(partial(r#""isPartial":true"#));
        assert!(!partial(r#""warnings":["PromQL info: metric might not be a counter"]"#));
        assert!(!partial(r#""warnings":null"#));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        #[test]
        fn a_damaged_answer_is_refused_or_yields_only_measurements(at in 0usize..190, text in "[-\\[\\]{}\",:0-9eNaInf]{0,4}") {
            let mut body = concat!(
                r#"{"status":"success","data":{"result":[{"metric":{"le":"1"},"values":[[1,"2"],[61,"3e300"]],"#,
                r#""histograms":[[1,{"buckets":[[0,"0.25","0.5","4"],[0,"0.5","1","1"]]}]]}]},"warnings":["none at all"]}"#
            ).to_owned();
            body.replace_range(at..=at, &text);
            for series in parse(&body).into_iter().filter_map(|answer| answer.data).flat_map(|data| data.result) {
                prop_assert!(series.points().all(|(_, value)| value.is_finite() && value >= 0.0));
                for (_, histogram) in series.histograms() {
                    prop_assert!(histogram.share_over(0.4).ok().is_none_or(|share| (0.0..=1.0).contains(&share.0)));
                }
            }
        }
    }
}
