//! Service level agreements and their green, yellow and red states.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::input::{Invalid, Validate};
use crate::units::{Amount, Dimension, Measure, Seconds, Share};

/// Without `warn`, a ceiling turns yellow at this part of its limit.
const WARN_AT: f64 = 0.8;

/// What an SLA promises.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum SlaKind {
    /// A ceiling on response time.
    Latency,
    /// A floor under network throughput.
    Bandwidth,
    /// A ceiling on a job's duration.
    CompletionTime,
    /// A floor under the share of time that data can be reached.
    DataAvailability,
    /// A floor under disk throughput or operations.
    DiskIo,
    /// A ceiling on the share of failed requests.
    ErrorRate,
    /// A ceiling on how long an item waits in a queue.
    QueueAge,
}

impl SlaKind {
    /// Whether a lower value is the worse one.
    pub fn is_floor(self) -> bool {
        matches!(self, Self::Bandwidth | Self::DataAvailability | Self::DiskIo)
    }

    /// Whether `measure` has a unit that fits, and an example of one that does.
    fn accepts(self, measure: Measure) -> (bool, &'static str) {
        let Measure { value, dimension } = measure;
        match self {
            Self::Latency | Self::CompletionTime | Self::QueueAge => {
                (dimension == Dimension::Time, "a duration with its unit, such as 250ms")
            }
            Self::DataAvailability | Self::ErrorRate => (
                matches!(dimension, Dimension::Share | Dimension::Plain) && value <= 1.0,
                "a share, such as 0.01 or 1%",
            ),
            Self::Bandwidth | Self::DiskIo => {
                (matches!(dimension, Dimension::Throughput | Dimension::Plain), "a rate, such as 100Mbit/s")
            }
        }
    }
}

/// How an SLA stands, from best to worst.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum SlaState {
    /// Kept.
    Green,
    /// Kept, but close to the limit.
    Yellow,
    /// Violated.
    Red,
}

/// One promise: a `state`, or a `value` with a `limit`. A limit alone is a promise not measured now.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sla {
    /// What is promised.
    pub kind: SlaKind,
    /// The state, where only the colour is known.
    #[serde(skip_serializing_if = "is_default")]
    pub state: Option<SlaState>,
    /// The percentile that `value` measures: 99 allows 1% of requests over the limit.
    #[serde(skip_serializing_if = "is_default")]
    pub percentile: Option<Amount>,
    /// What was measured.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<Measure>,
    /// Yellow from here.
    #[serde(skip_serializing_if = "is_default")]
    pub warn: Option<Measure>,
    /// Red from here.
    #[serde(skip_serializing_if = "is_default")]
    pub limit: Option<Measure>,
    /// The share of requests that were over the limit.
    #[serde(skip_serializing_if = "is_default")]
    pub violation_rate: Option<Share>,
}

impl Sla {
    /// An SLA of which only the kind is known.
    pub fn of(kind: SlaKind) -> Self {
        Self { kind, state: None, percentile: None, value: None, warn: None, limit: None, violation_rate: None }
    }

    /// A promise that `percentile` percent of requests are answered within `limit`.
    pub fn latency(percentile: f64, limit: Seconds) -> Self {
        Self { percentile: Some(Amount(percentile)), limit: Some(limit.into()), ..Self::of(SlaKind::Latency) }
    }

    /// The share of requests that may be over the limit; 1% where no percentile is named.
    pub fn allowance(&self) -> Share {
        // Unrounded, 99.9 would allow a hair less than 0.001.
        Share(((100.0 - self.percentile.map_or(99.0, |percentile| percentile.0)) * 1e12).round() / 1e14)
    }

    /// Takes the limit of a `promise` about the same thing, where this has none of its own.
    pub fn adopt_limit_of(&mut self, promise: &Self) {
        let is_same_thing =
            self.kind == promise.kind && self.percentile.is_none_or(|own| Some(own) == promise.percentile);
        let limited = Self { percentile: promise.percentile, limit: promise.limit, ..*self };
        if is_same_thing && self.limit.is_none() && limited.validate().is_ok() {
            *self = limited;
        }
    }

    /// The worst state that the colour, the value and the violation rate give; `None` if unmeasured.
    pub fn state(&self) -> Option<SlaState> {
        let by_value = self.value.zip(self.limit).map(|(value, limit)| self.judge(value.value, limit));
        let by_rate =
            self.violation_rate.map(|rate| if rate > self.allowance() { SlaState::Red } else { SlaState::Green });
        // A percentile read off histogram buckets is an estimate, so either may be the first to show harm.
        self.state.max(by_value).max(by_rate)
    }

    fn judge(&self, value: f64, limit: Measure) -> SlaState {
        let default_warn = match self.kind {
            // Mirror the ceiling: yellow once four fifths of the permitted downtime are spent.
            SlaKind::DataAvailability => 1.0 - WARN_AT * (1.0 - limit.value),
            kind if kind.is_floor() => limit.value / WARN_AT,
            _ => limit.value * WARN_AT,
        };
        let warn = self.warn.map_or(default_warn, |warn| warn.value);
        // "No errors" and "always available" are kept by a perfect value, which equals the limit.
        let (perfect, reaches): (bool, fn(f64, f64) -> bool) = if self.kind.is_floor() {
            (self.kind == SlaKind::DataAvailability && value >= 1.0, |value, bound| value <= bound)
        } else {
            (value == 0.0, |value, bound| value >= bound)
        };
        match () {
            () if perfect => SlaState::Green,
            () if reaches(value, limit.value) => SlaState::Red,
            () if reaches(value, warn) => SlaState::Yellow,
            () => SlaState::Green,
        }
    }
}

impl Validate for Sla {
    fn validate(&self) -> Result<(), Invalid> {
        if self.percentile.is_some_and(|percentile| !(1.0..100.0).contains(&percentile.0)) {
            return Err(Invalid::new("percentile", "must be from 1 to below 100, such as 99 or 99.9"));
        }
        let is_throughput = |measure: Measure| measure.dimension == Dimension::Throughput;
        for (field, measure) in [("limit", self.limit), ("warn", self.warn), ("value", self.value)] {
            let Some(measure) = measure else { continue };
            if let (false, wanted) = self.kind.accepts(measure) {
                return Err(Invalid::new(field, format!("{} needs {wanted}, not {measure}", self.kind)));
            }
            if let Some(limit) = self.limit.filter(|limit| is_throughput(*limit) != is_throughput(measure)) {
                return Err(Invalid::new(field, format!("{measure} cannot be compared with the limit of {limit}")));
            }
        }
        if self.limit.is_some_and(|limit| limit.seconds() == Some(Seconds(0.0))) {
            return Err(Invalid::new("limit", "must be above zero"));
        }
        match self.warn.zip(self.limit) {
            Some((warn, limit))
                if if self.kind.is_floor() { warn.value < limit.value } else { warn.value > limit.value } =>
            {
                Err(Invalid::new("warn", format!("{warn} lies beyond the limit of {limit}")))
            }
            _ => Ok(()),
        }
    }
}

/// Reads the short form of flags and annotations: `p99=250ms`, or `KIND=LIMIT`.
///
/// ```
/// use cbr::situation::Sla;
/// let sla: Sla = "p95=250ms".parse().unwrap();
/// assert_eq!(sla.allowance().0, 0.05);
/// assert_eq!("error-rate=1%".parse::<Sla>().unwrap().to_string(), "error-rate=1%");
/// ```
impl FromStr for Sla {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let misread = || format!("{text:?} is not an SLA; write it like p99=250ms or error-rate=1%");
        let (name, limit) = text.split_once(['=', '<']).ok_or_else(misread)?;
        let name = name.trim();
        let percentile = name.strip_prefix(['p', 'P']).and_then(|digits| digits.parse::<Amount>().ok());
        let kind = if percentile.is_some() { SlaKind::Latency } else { name.parse().map_err(|_| misread())? };
        let limit = limit.trim_start_matches('=').parse::<Measure>().map_err(|error| error.to_string())?;
        let sla = Self { percentile, limit: Some(limit), ..Self::of(kind) };
        sla.validate().map_err(|invalid| format!("{} in {text:?}: {}", invalid.field, invalid.cause))?;
        Ok(sla)
    }
}

/// Writes the promise in its short form.
impl fmt::Display for Sla {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.percentile.filter(|_| self.kind == SlaKind::Latency) {
            Some(percentile) => write!(f, "p{}", percentile.0)?,
            None => self.kind.fmt(f)?,
        }
        self.limit.map_or(Ok(()), |limit| write!(f, "={limit}"))
    }
}
