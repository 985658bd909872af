//! Measurements with their units.
//!
//! Each type refuses NaN, infinities and negative values as it is read, so the rest of the
//! program computes with plain numbers.

mod amount;
mod measure;
mod quantity;

pub use amount::{Amount, Bytes, Millicores, Percent, Seconds, Share};
pub use measure::{Dimension, Measure};
pub use quantity::{LARGEST, UnitError, parse_quantity, round_for_display};
