//! Values as bincode. Each stored type spells out its layout, so that none changes by accident.

use bincode::config::{self, Configuration, Limit, LittleEndian, Varint};
use bincode::de::Decoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{BorrowDecode, Decode, Encode};
use jiff::Timestamp;

use super::error::Error;

/// No damaged length makes a decoder allocate more than this. The largest case is far smaller.
const MAX_RECORD_BYTES: usize = 64 << 20;

const CONFIG: Configuration<LittleEndian, Varint, Limit<MAX_RECORD_BYTES>> = config::standard().with_limit();

pub type Put = Result<(), EncodeError>;
pub type Taken<T> = Result<T, DecodeError>;

/// A value with a stored layout.
pub trait Field: Sized {
    fn put(&self, to: &mut impl Encoder) -> Put;
    fn take(from: &mut impl Decoder<Context = ()>) -> Taken<Self>;
}

struct Laid<T>(T);

impl<T: Field> Encode for Laid<&T> {
    fn encode<E: Encoder>(&self, to: &mut E) -> Put {
        self.0.put(to)
    }
}

impl<'a, T: Field> BorrowDecode<'a, ()> for Laid<T> {
    fn borrow_decode<D: bincode::de::BorrowDecoder<'a, Context = ()>>(from: &mut D) -> Taken<Self> {
        T::take(from).map(Self)
    }
}

pub fn encode(value: &impl Field) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_onto(&mut bytes, value);
    bytes
}

pub fn encode_onto(bytes: &mut Vec<u8>, value: &impl Field) {
    bincode::encode_into_std_write(Laid(value), bytes, CONFIG).expect("writing to memory cannot fail");
}

pub fn decode<T: Field>(bytes: &[u8]) -> Result<T, Error> {
    from_bytes(bytes).map(|Laid(value)| value)
}

pub fn to_bytes(value: impl Encode) -> Vec<u8> {
    bincode::encode_to_vec(value, CONFIG).expect("writing to memory cannot fail")
}

/// Decodes all of `bytes`; bincode by itself would accept a trailing rest.
pub fn from_bytes<'a, T: BorrowDecode<'a, ()>>(bytes: &'a [u8]) -> Result<T, Error> {
    match bincode::borrow_decode_from_slice(bytes, CONFIG) {
        Ok((value, length)) if length == bytes.len() => Ok(value),
        _ => Err(Error::damaged("a record cannot be decoded")),
    }
}

/// Stores a struct as the listed fields, in order. Leaving one out does not compile.
macro_rules! record {
    ($name:ident { $($field:ident),+ $(,)? }) => {
        impl $crate::store::codec::Field for $name {
            fn put(&self, to: &mut impl bincode::enc::Encoder) -> $crate::store::codec::Put {
                $($crate::store::codec::Field::put(&self.$field, to)?;)+
                Ok(())
            }

            fn take(from: &mut impl bincode::de::Decoder<Context = ()>) -> $crate::store::codec::Taken<Self> {
                Ok(Self { $($field: $crate::store::codec::Field::take(from)?),+ })
            }
        }
    };
}

/// Stores an enum as its variant's place in the list, so new variants go at the end.
macro_rules! choice {
    ($name:ident { $($variant:ident),+ $(,)? }) => {
        impl $crate::store::codec::Field for $name {
            fn put(&self, to: &mut impl bincode::enc::Encoder) -> $crate::store::codec::Put {
                enum Place { $($variant),+ }
                $crate::store::codec::Field::put(&(match self { $(Self::$variant => Place::$variant),+ } as u8), to)
            }

            fn take(from: &mut impl bincode::de::Decoder<Context = ()>) -> $crate::store::codec::Taken<Self> {
                let place: u8 = $crate::store::codec::Field::take(from)?;
                let variant = [$(Self::$variant),+].get(usize::from(place)).copied();
                variant.ok_or(bincode::error::DecodeError::Other("unknown variant"))
            }
        }
    };
}

pub(super) use {choice, record};

macro_rules! as_bincode_does {
    ($($name:ty),+) => {$(
        impl Field for $name {
            fn put(&self, to: &mut impl Encoder) -> Put {
                self.encode(to)
            }

            fn take(from: &mut impl Decoder<Context = ()>) -> Taken<Self> {
                Self::decode(from)
            }
        }
    )+};
}

as_bincode_does!(bool, u8, u16, u32, u64, i32, i64, f32, String, [u8; 8], [u8; 16]);

impl<T: Field> Field for Option<T> {
    fn put(&self, to: &mut impl Encoder) -> Put {
        self.is_some().put(to)?;
        self.as_ref().map_or(Ok(()), |value| value.put(to))
    }

    fn take(from: &mut impl Decoder<Context = ()>) -> Taken<Self> {
        if bool::take(from)? { T::take(from).map(Some) } else { Ok(None) }
    }
}

impl<T: Field> Field for Vec<T> {
    fn put(&self, to: &mut impl Encoder) -> Put {
        (self.len() as u64).put(to)?;
        self.iter().try_for_each(|item| item.put(to))
    }

    fn take(from: &mut impl Decoder<Context = ()>) -> Taken<Self> {
        let length = u64::take(from)?;
        // The length is not trusted: past a small size, the list grows only as items really arrive.
        let mut items = Self::with_capacity(length.min(64) as usize);
        for _ in 0..length {
            items.push(T::take(from)?);
        }
        Ok(items)
    }
}

/// Most measurements are short decimals. Those are stored as a whole number of ones, hundredths or
/// hundred-thousandths with the scale in the low two bits; any other as all eight bytes. No bit is lost.
const SCALES: [f64; 3] = [1.0, 100.0, 100_000.0];
const UNSCALED: u32 = 3;

impl Field for f64 {
    fn put(&self, to: &mut impl Encoder) -> Put {
        for (scale, tag) in SCALES.into_iter().zip(0..) {
            let steps = (self * scale + 0.5) as u32;
            if steps < 1 << 30 && (f64::from(steps) / scale).to_bits() == self.to_bits() {
                return (steps << 2 | tag).put(to);
            }
        }
        UNSCALED.put(to)?;
        self.encode(to)
    }

    fn take(from: &mut impl Decoder<Context = ()>) -> Taken<Self> {
        let word = u32::take(from)?;
        SCALES.get((word & 3) as usize).map_or_else(|| Self::decode(from), |scale| Ok(f64::from(word >> 2) / scale))
    }
}

impl Field for Timestamp {
    fn put(&self, to: &mut impl Encoder) -> Put {
        self.as_second().put(to)?;
        self.subsec_nanosecond().put(to)
    }

    fn take(from: &mut impl Decoder<Context = ()>) -> Taken<Self> {
        Self::new(i64::take(from)?, i32::take(from)?).map_err(|_| DecodeError::Other("no such time"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn numbers_keep_every_bit(bits: u64, digits in 0..10_000_000_u32, places in 0..7) {
            for number in [f64::from_bits(bits), f64::from(digits) / 10_f64.powi(places), -0.0] {
                prop_assert_eq!(decode::<f64>(&encode(&number)).unwrap().to_bits(), number.to_bits());
            }
        }
    }

    #[test]
    fn a_huge_length_or_a_trailing_byte_is_refused() {
        let terabyte = encode(&(1_u64 << 40));
        assert!(decode::<String>(&terabyte).is_err());
        assert!(decode::<Vec<u64>>(&terabyte).is_err());
        assert!(from_bytes::<Vec<&[u8]>>(&terabyte).is_err());
        assert!(decode::<u8>(&[1, 2]).is_err());
    }
}
