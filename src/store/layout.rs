//! How format 1 lays out a case. Changing anything here, except to add a variant at the end of
//! its list, makes a new format.

use bincode::de::Decoder;
use bincode::enc::Encoder;

use super::codec::{Field, Put, Taken, choice, record};
use crate::case::{Action, Actor, Case, Origin, Outcome};
use crate::situation::{
    Autoscaler, BoundSource, Characteristic, Container, Inelastic, Load, Node, PendingRequest, Replicas, Resources,
    Service, Situation, Sla, SlaKind, SlaState, Utilization,
};
use crate::units::{Amount, Bytes, Dimension, Measure, Millicores, Percent, Seconds, Share};

record!(Case { id, origin, situation, action, outcome });
record!(Action { from, to, by });
record!(Outcome { sla, proxy, ready, requests_per_second, cpu, latency, violation_rate, error_rate, startup, reward });
record!(Situation {
    workload,
    cluster,
    time,
    replicas,
    load,
    node,
    container,
    services,
    pending,
    time_zone,
    data_age,
    gaps,
    paused,
    no_learning,
});
record!(Replicas {
    current,
    ready,
    min,
    max,
    min_source,
    max_source,
    rolling_out,
    lost_readiness,
    crash_looping,
    unschedulable,
    over_quota,
    inelastic,
    autoscaler,
});
record!(Autoscaler { kind, name, desired });
record!(Load { requests_per_second, packets_per_minute, backlog, error_rate });
record!(Node { type_name, resources, utilization });
record!(Container { name, type_name, resources, utilization, usage, throttled });
record!(Resources { cpu, memory, storage });
record!(Utilization { cpu, memory, storage, network });
record!(Service { name, characteristics, users, input_mb, slas });
record!(PendingRequest { name, slas });
record!(Sla { kind, state, percentile, value, warn, limit, violation_rate });
record!(Measure { value, dimension });

choice!(Origin { Observed, Imported, Simulated });
choice!(Actor { Fuzzy, Cases, Hpa, Operator, Unknown });
choice!(BoundSource { Settings, Floor, Hpa, Keda, ZoneSpread, DisruptionBudget });
choice!(Inelastic { StatefulSet, OperatorOwned, Recreate, ReadWriteOnce, Global, Job });
choice!(Characteristic { ResponseTimeSensitive, LongRunningCompute, BurstyCompute, DataIntensive, IoIntensive });
choice!(SlaKind { Latency, Bandwidth, CompletionTime, DataAvailability, DiskIo, ErrorRate, QueueAge });
choice!(SlaState { Green, Yellow, Red });
choice!(Dimension { Plain, Time, Share, Throughput });

macro_rules! as_its_number {
    ($($unit:ident),+) => {$(
        impl Field for $unit {
            fn put(&self, to: &mut impl Encoder) -> Put {
                self.0.put(to)
            }

            fn take(from: &mut impl Decoder<Context = ()>) -> Taken<Self> {
                f64::take(from).map(Self)
            }
        }
    )+};
}

as_its_number!(Amount, Bytes, Millicores, Percent, Seconds, Share);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::codec::{decode, encode};
    use super::*;

    fn example() -> Case {
        let situation = serde_json::from_str(include_str!("../../examples/snapshot.json")).unwrap();
        Case { situation, ..serde_json::from_str(include_str!("../../examples/cases.jsonl")).unwrap() }
    }

    #[test]
    fn a_case_reads_back_the_same() {
        assert_eq!(decode::<Case>(&encode(&example())).unwrap(), example());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn damaged_bytes_give_an_error_or_a_small_case(damage in prop::collection::vec(any::<(usize, u8)>(), 1..9)) {
            let mut bytes = encode(&example());
            let length = bytes.len();
            for (place, byte) in damage {
                bytes[place % length] = byte;
            }
            if let Ok(case) = decode::<Case>(&bytes) {
                prop_assert!(encode(&case).len() < 2 * length);
            }
        }
    }
}
