//! What a replica costs.

use serde::Serialize;

use crate::situation::Resources;
use crate::units::{Bytes, Millicores};

/// Prices for one hour, in any one currency. Those that are given add up.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize)]
pub struct Prices {
    /// Of a replica, whatever its size.
    pub replica: Option<f64>,
    /// Of a requested core.
    pub cpu: Option<f64>,
    /// Of a requested GiB of memory.
    pub memory: Option<f64>,
}

impl Prices {
    /// Whether any price is given.
    pub fn are_given(self) -> bool {
        self != Self::default()
    }

    /// The price of one replica-hour; unknown without prices, or where a priced resource is not requested.
    pub fn of(self, size: Resources) -> Option<f64> {
        let parts = [
            (self.replica, Some(1.0)),
            (self.cpu, size.cpu.map(Millicores::cores)),
            (self.memory, size.memory.map(Bytes::gib)),
        ];
        let priced = parts.into_iter().filter_map(|(price, amount)| price.map(|price| Some(price * amount?)));
        priced.sum::<Option<f64>>().filter(|_| self.are_given())
    }
}
