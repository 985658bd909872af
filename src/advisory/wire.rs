//! How the values that have no JSON form of their own cross the channel.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::advisor::{Memory, TimeError};
use crate::case::Case;
use crate::similarity::{Precedent, Terms};

#[derive(Serialize, Deserialize)]
pub struct Found(#[serde(with = "PrecedentForm")] pub Precedent);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Precedent")]
struct PrecedentForm {
    case: Arc<Case>,
    osim: f64,
    terms: Terms,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TimeError")]
pub enum TimeErrorForm {
    Missing,
    NotLater { time: Timestamp, last: Timestamp },
}

#[derive(Serialize, Deserialize)]
pub struct Carried(#[serde(with = "memory")] pub Memory);

/// A memory travels as it is stored.
pub mod memory {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    use crate::advisor::{Memory, StoredMemory};
    use crate::store::Packed;

    type Form = (Packed, Vec<(i32, Packed)>);

    pub fn serialize<S: Serializer>(memory: &Memory, serializer: S) -> Result<S::Ok, S::Error> {
        let StoredMemory { learnt, days } = memory.to_stored();
        let form: Form = (Packed(learnt), days.into_iter().map(|(day, minutes)| (day, Packed(minutes))).collect());
        form.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Memory, D::Error> {
        let (Packed(learnt), days) = Form::deserialize(deserializer)?;
        let days = days.into_iter().map(|(day, Packed(minutes))| (day, minutes)).collect();
        Memory::from_stored(&StoredMemory { learnt, days }).map_err(de::Error::custom)
    }
}
