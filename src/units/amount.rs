//! One newtype per unit, each read from a number or from text with a unit.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::quantity::{UnitError, apply_prefix, in_range, parse_quantity, round_for_display, split_unit, unknown_unit};

/// How a unit is read and written in documents.
pub(super) trait Notation: Sized {
    /// Completes the sentence "expected ...".
    const EXPECTED: &'static str;

    /// Reads a number that came without a unit and is known to be in range.
    fn from_bare(number: f64) -> Result<Self, UnitError>;

    /// Reads text that may carry a unit.
    fn from_text(text: &str) -> Result<Self, UnitError>;

    /// Writes the value so that reading it gives the same value.
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;
}

pub(super) struct NumberOrText<T>(pub PhantomData<T>);

impl<T: Notation> de::Visitor<'_> for NumberOrText<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        in_range(number).and_then(T::from_bare).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        T::from_text(text).map_err(E::custom)
    }
}

/// Derives parsing, serde and the schema from a type's [`Notation`].
macro_rules! notated {
    ($($unit:ident),+) => {$(
        impl FromStr for $unit {
            type Err = UnitError;

            fn from_str(text: &str) -> Result<Self, UnitError> {
                Self::from_text(text)
            }
        }

        impl<'de> Deserialize<'de> for $unit {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(NumberOrText(PhantomData))
            }
        }

        impl Serialize for $unit {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.write(serializer)
            }
        }

        impl schemars::JsonSchema for $unit {
            fn schema_name() -> Cow<'static, str> {
                stringify!($unit).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({
                    "description": Self::EXPECTED,
                    "type": ["number", "string"],
                    "minimum": 0,
                })
            }
        }
    )+};
}

use super::Measure;
notated!(Amount, Bytes, Measure, Millicores, Percent, Seconds, Share);

/// Writes whole numbers without a fraction, as people do.
pub(super) fn write_number<S: Serializer>(number: f64, serializer: S) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 && number < 1e15 {
        serializer.serialize_u64(number as u64)
    } else {
        serializer.serialize_f64(number)
    }
}

/// A plain non-negative number, whose unit is in the name of its field.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Default)]
pub struct Amount(pub f64);

impl Notation for Amount {
    const EXPECTED: &'static str = "a number that is not negative";

    fn from_bare(number: f64) -> Result<Self, UnitError> {
        Ok(Self(number))
    }

    fn from_text(text: &str) -> Result<Self, UnitError> {
        match split_unit(text)? {
            (number, "") => Ok(Self(number)),
            (_, unit) => Err(unknown_unit(text, unit, "410, without a unit")),
        }
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_number(self.0, serializer)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", round_for_display(self.0))
    }
}

/// A utilization, where 100 is all that was requested. It may exceed 100.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Default)]
pub struct Percent(pub f64);

impl Notation for Percent {
    const EXPECTED: &'static str = "a percentage such as 70 or \"70%\"";

    fn from_bare(number: f64) -> Result<Self, UnitError> {
        Ok(Self(number))
    }

    fn from_text(text: &str) -> Result<Self, UnitError> {
        match split_unit(text)? {
            (number, "" | "%") => Ok(Self(number)),
            (_, unit) => Err(unknown_unit(text, unit, "70 or 70%")),
        }
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_number(self.0, serializer)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}%", round_for_display(self.0))
    }
}

/// A part of a whole, from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Default)]
pub struct Share(pub f64);

impl Notation for Share {
    const EXPECTED: &'static str = "a share such as 0.02 or \"2%\"";

    fn from_bare(number: f64) -> Result<Self, UnitError> {
        if number > 1.0 {
            return Err(UnitError(format!("a share runs from 0 to 1 (0% to 100%), and this is {number}")));
        }
        Ok(Self(number))
    }

    fn from_text(text: &str) -> Result<Self, UnitError> {
        match split_unit(text)? {
            (number, "") => Self::from_bare(number),
            (number, "%") => Self::from_bare(number / 100.0),
            (_, unit) => Err(unknown_unit(text, unit, "0.02 or 2%")),
        }
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_number(self.0, serializer)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Percent(self.0 * 100.0).fmt(f)
    }
}

/// CPU in thousandths of a core. A bare number in a document is cores, as in Kubernetes.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Default)]
pub struct Millicores(pub f64);

impl Millicores {
    /// From whole or fractional cores.
    pub fn from_cores(cores: f64) -> Self {
        Self(cores * 1000.0)
    }

    /// As cores.
    pub fn cores(self) -> f64 {
        self.0 / 1000.0
    }
}

impl Notation for Millicores {
    const EXPECTED: &'static str = "CPU such as \"500m\", or a number of cores";

    fn from_bare(cores: f64) -> Result<Self, UnitError> {
        in_range(cores * 1000.0).map(Self)
    }

    fn from_text(text: &str) -> Result<Self, UnitError> {
        match split_unit(text)? {
            (millicores, "m") => Ok(Self(millicores)),
            (_, "" | "n" | "u" | "µ" | "k") => Self::from_bare(parse_quantity(text)?),
            (_, unit) => Err(unknown_unit(text, unit, "500m or 2")),
        }
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}m", self.0))
    }
}

impl fmt::Display for Millicores {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}m", round_for_display(self.0))
    }
}

/// An amount of memory or storage.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Default)]
pub struct Bytes(pub f64);

impl Bytes {
    const UNITS: [(&str, f64); 3] = [("Gi", 1_073_741_824.0), ("Mi", 1_048_576.0), ("Ki", 1024.0)];

    /// From gibibytes.
    pub fn from_gib(gib: f64) -> Self {
        Self(gib * Self::UNITS[0].1)
    }

    /// As gibibytes.
    pub fn gib(self) -> f64 {
        self.0 / Self::UNITS[0].1
    }
}

impl Notation for Bytes {
    const EXPECTED: &'static str = "a size such as \"512Mi\", or a number of bytes";

    fn from_bare(number: f64) -> Result<Self, UnitError> {
        Ok(Self(number))
    }

    fn from_text(text: &str) -> Result<Self, UnitError> {
        let (number, unit) = split_unit(text)?;
        let bytes = apply_prefix(number, unit.strip_suffix('B').unwrap_or(unit));
        let bytes = in_range(bytes.ok_or_else(|| unknown_unit(text, unit, "512Mi or 2G"))?)?;
        // Kubernetes does print large sizes in thousandths, but a small one is Docker's way to write mebibytes.
        if unit.starts_with('m') && bytes < 1024.0 {
            return Err(UnitError(format!("{text:?} is in thousandths of a byte; write {number}Mi or {number}M")));
        }
        Ok(Self(bytes))
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Self::UNITS.iter().find(|(_, size)| self.0 >= *size && self.0 % size == 0.0) {
            Some((unit, size)) => serializer.collect_str(&format_args!("{}{unit}", self.0 / size)),
            None => write_number(self.0, serializer),
        }
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (unit, size) = Self::UNITS.into_iter().find(|(_, size)| self.0 >= *size).unwrap_or(("", 1.0));
        write!(f, "{}{unit}", round_for_display(self.0 / size))
    }
}

/// A length of time. It always needs a unit: a bare `250` may be milliseconds or seconds.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Default)]
pub struct Seconds(pub f64);

impl Seconds {
    /// From the time between two moments; negative when `later` is the earlier one.
    pub fn between(earlier: jiff::Timestamp, later: jiff::Timestamp) -> Self {
        Self(later.duration_since(earlier).as_secs_f64())
    }

    /// As a standard duration.
    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::try_from_secs_f64(self.0).unwrap_or_default()
    }

    /// Converts `number` of `unit`, if that is a unit of time.
    pub fn of(number: f64, unit: &str) -> Option<Self> {
        let unit: Cow<str> = if unit.bytes().any(|byte| byte.is_ascii_uppercase()) {
            unit.to_ascii_lowercase().into()
        } else {
            unit.into()
        };
        Some(Self(match &*unit {
            "ns" => number / 1e9,
            "us" | "µs" | "μs" => number / 1e6,
            "ms" | "msec" | "millis" | "milliseconds" => number / 1e3,
            "s" | "sec" | "secs" | "second" | "seconds" => number,
            "m" | "min" | "mins" | "minute" | "minutes" => number * 60.0,
            "h" | "hr" | "hour" | "hours" => number * 3600.0,
            "d" | "day" | "days" => number * 86_400.0,
            "w" | "week" | "weeks" => number * 604_800.0,
            _ => return None,
        }))
    }
}

impl Notation for Seconds {
    const EXPECTED: &'static str = "a duration with its unit, such as \"250ms\" or \"15m\"";

    fn from_bare(number: f64) -> Result<Self, UnitError> {
        if number == 0.0 {
            return Ok(Self(0.0));
        }
        Err(UnitError(format!("{number} has no unit; write {number}ms or {number}s")))
    }

    fn from_text(text: &str) -> Result<Self, UnitError> {
        let (number, unit) = split_unit(text)?;
        if unit.is_empty() {
            return Self::from_bare(number);
        }
        let seconds = Self::of(number, unit).ok_or_else(|| unknown_unit(text, unit, "250ms, 30s, 90m or 14d"))?;
        in_range(seconds.0).map(Self)
    }

    #[expect(clippy::float_cmp, reason = "the shorter spelling must read back exactly")]
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let millis = (self.0 * 1e6).round() / 1e3;
        if self.0 < 1.0 && millis / 1e3 == self.0 {
            serializer.collect_str(&format_args!("{millis}ms"))
        } else {
            serializer.collect_str(&format_args!("{}s", self.0))
        }
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (size, unit) = match self.0 {
            0.0 => (1.0, "s"),
            ..1.0 => (0.001, "ms"),
            ..120.0 => (1.0, "s"),
            ..7200.0 => (60.0, "m"),
            ..172_800.0 => (3600.0, "h"),
            _ => (86_400.0, "d"),
        };
        write!(f, "{}{unit}", round_for_display(self.0 / size))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{from_str, from_value, to_string, to_value};

    use super::*;

    #[test]
    fn units_read_as_operators_write_them() {
        assert_eq!(from_str::<Millicores>("\"500m\"").unwrap(), Millicores(500.0));
        assert_eq!(from_str::<Millicores>("0.25").unwrap(), Millicores(250.0));
        assert_eq!(from_str::<Bytes>("\"1.5 GiB\"").unwrap(), Bytes::from_gib(1.5));
        assert_eq!(from_str::<Bytes>("\"1E\"").unwrap(), Bytes(1e18));
        assert_eq!(from_str::<Seconds>("\"250 MS\"").unwrap(), Seconds(0.25));
        assert_eq!(from_str::<Share>("\"2%\"").unwrap(), Share(0.02));
        assert_eq!(to_string(&(Seconds(0.14), Bytes::from_gib(0.5))).unwrap(), r#"["140ms","512Mi"]"#);
    }

    #[test]
    fn what_is_not_a_measurement_is_refused_with_its_cause() {
        let cause = |error: UnitError| error.to_string();
        assert!(cause("250".parse::<Seconds>().unwrap_err()).contains("has no unit"));
        assert!(cause("5 parsecs".parse::<Seconds>().unwrap_err()).contains("unknown unit \"parsecs\""));
        assert!(cause("500Mi".parse::<Millicores>().unwrap_err()).contains("unknown unit"));
        assert!(cause("512m".parse::<Bytes>().unwrap_err()).contains("write 512Mi"));
        assert!(cause("1,200".parse::<Amount>().unwrap_err()).contains("has a comma"));
        assert!(cause("NaN".parse::<Percent>().unwrap_err()).contains("not a number"));
        assert!(cause("-3".parse::<Amount>().unwrap_err()).contains("negative"));
        assert!(cause("1e400".parse::<Amount>().unwrap_err()).contains("not a measurement"));
        assert!(cause("2.4".parse::<Share>().unwrap_err()).contains("from 0 to 1"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn every_value_reads_back_exactly(mantissa in 0.0..1.0f64, exponent in -6..15) {
            let number = mantissa * 10f64.powi(exponent);
            let values = (Seconds(number), Millicores(number), Bytes(number.round()), Amount(number));
            prop_assert_eq!(from_value::<(Seconds, Millicores, Bytes, Amount)>(to_value(values)?)?, values);
        }

        #[test]
        fn any_text_gives_a_finite_value_or_an_error(text in "[-+0-9.eE]{0,8} ?\\PC{0,4}") {
            if let Ok(measure) = text.parse::<Measure>() {
                prop_assert!(measure.value.is_finite() && measure.value >= 0.0);
            }
        }
    }
}
