//! An SLA's value or limit, whose unit depends on the kind of SLA.

use std::fmt;

use serde::Serializer;

use super::amount::{Notation, write_number};
use super::quantity::{UnitError, apply_prefix, in_range, split_unit, unknown_unit};
use super::{Amount, Bytes, Seconds, Share};

/// What a [`Measure`] measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dimension {
    /// A bare number, such as operations per second.
    Plain,
    /// Seconds.
    Time,
    /// A part of 1.
    Share,
    /// Bytes per second.
    Throughput,
}

/// A number in the base unit of its [`Dimension`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measure {
    /// The number of base units.
    pub value: f64,
    /// Which base unit.
    pub dimension: Dimension,
}

impl Measure {
    /// The duration, if this is one.
    pub fn seconds(self) -> Option<Seconds> {
        (self.dimension == Dimension::Time).then_some(Seconds(self.value))
    }
}

impl From<Seconds> for Measure {
    fn from(seconds: Seconds) -> Self {
        Self { value: seconds.0, dimension: Dimension::Time }
    }
}

impl From<Share> for Measure {
    fn from(share: Share) -> Self {
        Self { value: share.0, dimension: Dimension::Share }
    }
}

fn bytes_per_second(number: f64, unit: &str) -> Option<f64> {
    [("bit/s", 8.0), ("bps", 8.0), ("b/s", 8.0), ("B/s", 1.0), ("Bps", 1.0)]
        .into_iter()
        .find_map(|(suffix, per_byte)| Some(apply_prefix(number, unit.strip_suffix(suffix)?)? / per_byte))
}

impl Notation for Measure {
    const EXPECTED: &'static str = "a measurement such as \"250ms\", \"99.9%\" or \"100Mbit/s\"";

    fn from_bare(value: f64) -> Result<Self, UnitError> {
        Ok(Self { value, dimension: Dimension::Plain })
    }

    fn from_text(text: &str) -> Result<Self, UnitError> {
        let (number, unit) = split_unit(text)?;
        if unit.is_empty() || unit.eq_ignore_ascii_case("iops") {
            Self::from_bare(number)
        } else if unit == "%" {
            Share::from_text(text).map(Self::from)
        } else if Seconds::of(number, unit).is_some() {
            Seconds::from_text(text).map(Self::from)
        } else if let Some(value) = bytes_per_second(number, unit) {
            Ok(Self { value: in_range(value)?, dimension: Dimension::Throughput })
        } else {
            Err(unknown_unit(text, unit, "250ms, 99.9%, 100Mbit/s or 50MB/s"))
        }
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.dimension {
            Dimension::Plain => write_number(self.value, serializer),
            Dimension::Time => Seconds(self.value).write(serializer),
            Dimension::Share => serializer.collect_str(&format_args!("{}%", (self.value * 1e14).round() / 1e12)),
            Dimension::Throughput => serializer.collect_str(&format_args!("{}B/s", self.value)),
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.dimension {
            Dimension::Plain => Amount(self.value).fmt(f),
            Dimension::Time => Seconds(self.value).fmt(f),
            // Availability is told apart by its last digits, so keep more than three.
            Dimension::Share => write!(f, "{}%", (self.value * 1e6).round() / 1e4),
            Dimension::Throughput => write!(f, "{}B/s", Bytes(self.value)),
        }
    }
}
