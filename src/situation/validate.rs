//! The rules of a situation that span several fields.

use super::{MAX_REPLICAS, Replicas, Situation, Sla};
use crate::input::{Invalid, Validate};

/// The longest workload or cluster name, in bytes.
const MAX_NAME_BYTES: usize = 1024;

impl Validate for Situation {
    fn validate(&self) -> Result<(), Invalid> {
        for (field, name) in [("workload", &self.workload), ("cluster", &self.cluster)] {
            if name.len() > MAX_NAME_BYTES {
                return Err(Invalid::new(field, format!("longer than the limit of {MAX_NAME_BYTES} bytes")));
            }
        }
        if let Some(zone) = self.time_zone.as_deref().filter(|_| self.zone().is_none()) {
            return Err(Invalid::new("time_zone", format!("{zone:?} is not a time zone such as Europe/Berlin")));
        }
        self.replicas.validate().map_err(|invalid| invalid.within("replicas"))?;
        validate_slas("services", self.services.iter().map(|service| &service.slas))?;
        validate_slas("pending", self.pending.iter().map(|request| &request.slas))
    }
}

fn validate_slas<'a>(list: &str, owners: impl Iterator<Item = &'a Vec<Sla>>) -> Result<(), Invalid> {
    for (owner, slas) in owners.enumerate() {
        for (index, sla) in slas.iter().enumerate() {
            sla.validate().map_err(|invalid| invalid.within(format_args!("{list}[{owner}].slas[{index}]")))?;
        }
    }
    Ok(())
}

impl Validate for Replicas {
    fn validate(&self) -> Result<(), Invalid> {
        for (field, count) in [("current", Some(self.current)), ("ready", self.ready), ("min", self.min)] {
            if let Some(count) = count.filter(|count| *count > MAX_REPLICAS) {
                return Err(Invalid::new(field, format!("{count} is above the limit of {MAX_REPLICAS}")));
            }
        }
        match (self.min, self.max) {
            (_, Some(0)) => Err(Invalid::new("max", "must be at least 1; leave it out for no upper bound")),
            (Some(min), Some(max)) if min > max => {
                Err(Invalid::new("min", format!("min ({min}) is above max ({max})")))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::SlaState::{Green, Red, Yellow};
    use super::*;
    use crate::input::parse_document;

    fn read(text: &str) -> Result<Situation, String> {
        parse_document("s", text).map_err(|error| error.to_string())
    }

    fn with_services(services: &str) -> Situation {
        read(&format!("replicas: {{current: 1}}\nservices: {services}")).unwrap()
    }

    #[test]
    fn the_case_papers_worked_examples_hold() {
        let renderer =
            with_services("[{slas: [{kind: completion-time, limit: 3h}, {kind: data-availability}, {kind: disk-io}]}]");
        assert_eq!(renderer.characteristic_counts(), [0, 1, 0, 1, 1]);

        let pair = with_services(
            "
            - characteristics: [response-time-sensitive]
              slas: [{kind: latency, state: red}, {kind: data-availability, state: red}]
            - characteristics: [response-time-sensitive, bursty-compute]
              slas: [{kind: latency, state: red}, {kind: data-availability, state: green}]",
        );
        assert_eq!(pair.characteristic_counts(), [2, 0, 1, 0, 0]);
        assert_eq!(pair.sla_counts(Red), [2, 0, 0, 1, 0, 0, 0]);
    }

    #[test]
    fn ceilings_and_floors_are_judged_in_their_own_direction() {
        for (sla, state) in [
            ("kind: latency, limit: 250ms", None),
            ("kind: latency, value: 199ms, limit: 250ms", Some(Green)),
            ("kind: latency, value: 200ms, limit: 250ms", Some(Yellow)),
            ("kind: latency, value: 0.25s, limit: 250ms", Some(Red)),
            ("kind: latency, percentile: 99, violation_rate: 0.02", Some(Red)),
            ("kind: latency, percentile: 99.9, violation_rate: 0.001", Some(Green)),
            ("kind: bandwidth, value: 10MB/s, limit: 100Mbit/s", Some(Red)),
            ("kind: bandwidth, value: 1Gbps, limit: 100Mbit/s", Some(Green)),
            ("kind: data-availability, value: 99.99%, limit: 99.9%", Some(Green)),
            ("kind: data-availability, value: 0.9991, limit: 99.9%", Some(Yellow)),
            ("kind: error-rate, value: 0, limit: 0", Some(Green)),
        ] {
            assert_eq!(with_services(&format!("[{{slas: [{{{sla}}}]}}]")).sla_state(), state, "{sla}");
        }
    }

    #[test]
    fn the_example_reads_back_the_same_from_json_and_yaml() {
        let example = read(include_str!("../../examples/snapshot.json")).unwrap();
        assert_eq!(read(&serde_json::to_string(&example).unwrap()).unwrap(), example);
        assert_eq!(read(&serde_saphyr::to_string(&example).unwrap()).unwrap(), example);
    }

    #[test]
    fn bad_input_names_the_place_and_the_cause() {
        for (text, expected) in [
            (r#"{"replicas": {"current": 4"#, "s, line 1, column 26, in replicas: the JSON is cut short"),
            (r#"{"replicas": {"current": -4}}"#, "in replicas.current: invalid value: integer `-4`, expected a whole"),
            (r#"{"replicas": {"curent": 4}}"#, "unknown field `curent`; did you mean `current`?"),
            (
                "replicas:\n  curent: 4",
                "line 2, column 3, in replicas.curent: unknown field `curent`; did you mean `current`?",
            ),
            ("replicas: {current: 4, min: 5, max: 3}", "in replicas.min: min (5) is above max (3)"),
            ("replicas: {current: 4}\nload: {backlog: .nan}", "line 2, column 17, in load.backlog"),
            ("replicas: {current: 4}\nnode: {resources: {cpu: 2x}}", "in node.resources.cpu: unknown unit \"x\""),
            (
                "replicas: {current: 4}\nservices: [{slas: [{kind: latency, limit: 250}]}]",
                "in services[0].slas[0].limit: latency needs a duration with its unit",
            ),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
