//! The grammar of a number followed by a unit.

/// Why a piece of text is not a measurement.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnitError(pub(super) String);

/// No real measurement comes near this, and its square still fits an `f32`.
pub const LARGEST: f64 = 1e18;

/// Accepts a finite number between zero and the largest that we compute with.
pub(super) fn in_range(number: f64) -> Result<f64, UnitError> {
    if !number.is_finite() {
        Err(UnitError(format!("{number} is not a measurement; leave an unknown value out")))
    } else if number < 0.0 {
        Err(UnitError(format!("{number} is negative")))
    } else if number > LARGEST {
        Err(UnitError(format!("{number:e} is above the limit of {LARGEST:e}")))
    } else {
        Ok(number.abs())
    }
}

/// Splits `"1.5e3 ms"` into `1500.0` and `"ms"`.
pub(super) fn split_unit(text: &str) -> Result<(f64, &str), UnitError> {
    let text = text.trim();
    let numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | '+' | '-' | 'e' | 'E');
    let run = &text[..text.find(|c| !numeric(c)).unwrap_or(text.len())];
    // A trailing `E` is the exa prefix, not an exponent.
    let (number, unit) = text.split_at(run.trim_end_matches(['e', 'E']).len());
    let number = number.parse().map_err(|_| UnitError(format!("{text:?} is not a number")))?;
    if unit.starts_with(',') {
        return Err(UnitError(format!("{text:?} has a comma; write a decimal point, and no mark between thousands")));
    }
    Ok((in_range(number)?, unit.trim_start()))
}

pub(super) fn unknown_unit(text: &str, unit: &str, examples: &str) -> UnitError {
    UnitError(format!("unknown unit {unit:?} in {text:?}; write it like {examples}"))
}

/// Applies one of Kubernetes' decimal or binary suffixes.
pub(super) fn apply_prefix(number: f64, prefix: &str) -> Option<f64> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    Some(match prefix {
        "n" => number / 1e9,
        "u" | "µ" => number / 1e6,
        "m" => number / 1e3,
        "" => number,
        "k" | "K" => number * 1e3,
        "M" => number * 1e6,
        "G" => number * 1e9,
        "T" => number * 1e12,
        "P" => number * 1e15,
        "E" => number * 1e18,
        _ => number * 1024f64.powi(BINARY.iter().position(|known| *known == prefix)? as i32 + 1),
    })
}

/// Reads a Kubernetes quantity as a number of base units (cores, bytes, pods).
///
/// ```
/// use cbr::units::parse_quantity;
/// assert_eq!(parse_quantity("95647727n"), Ok(0.095647727));
/// assert_eq!(parse_quantity("3060164198400m"), Ok(3060164198.4));
/// assert_eq!(parse_quantity("1Ki"), Ok(1024.0));
/// assert_eq!(parse_quantity("12e6"), Ok(12_000_000.0));
/// ```
pub fn parse_quantity(text: &str) -> Result<f64, UnitError> {
    let (number, unit) = split_unit(text)?;
    in_range(apply_prefix(number, unit).ok_or_else(|| unknown_unit(text, unit, "500m, 2 or 512Mi"))?)
}

/// Rounds to three significant digits, but never drops a whole digit.
///
/// ```
/// use cbr::units::round_for_display;
/// assert_eq!(round_for_display(58.571), 58.6);
/// assert_eq!(round_for_display(12345.6), 12346.0);
/// ```
pub fn round_for_display(number: f64) -> f64 {
    if !number.is_normal() {
        return number;
    }
    let scale = 10f64.powi((2 - number.abs().log10().floor() as i32).clamp(0, 15));
    (number * scale).round() / scale
}
