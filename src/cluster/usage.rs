//! From the readings of a workload's replicas to its tightest container.

use ordered_float::OrderedFloat;

use crate::prometheus::{ContainerMetrics, PodMetrics};
use crate::situation::{Container, Resources, Situation, Utilization};
use crate::units::{Amount, Bytes, Millicores, Percent, Seconds, Share};

/// What a container without a CPU request is held against, only to rank it among its neighbours.
const ASSUMED_REQUEST: Millicores = Millicores(1000.0);

/// A replica that is past its start-up.
#[derive(Debug)]
pub struct Replica<'a> {
    /// The name and requests of each container.
    pub containers: Vec<(&'a str, Resources)>,
    pub metrics: Option<&'a PodMetrics>,
    /// Its packets would be the node's.
    pub host_network: bool,
}

/// Fills in the tightest container, the packets and the data's age, or says in `gaps` what is missing.
pub fn measure(replicas: &[Replica], situation: &mut Situation) {
    let mut names: Vec<_> = replicas.iter().flat_map(|replica| &replica.containers).map(|(name, _)| *name).collect();
    names.sort_unstable();
    names.dedup();
    match names.into_iter().map(|name| average(replicas, name)).collect::<Result<Vec<_>, _>>() {
        Ok(containers) => {
            if let Some((container, age)) = containers.into_iter().max_by_key(|(container, _)| tightness(container)) {
                (situation.container, situation.data_age) = (container, Some(age));
            }
        }
        // The container that cannot be seen may be the saturated one, so the others prove nothing.
        Err(gap) => situation.gaps.push(gap),
    }
    let own_network = replicas.iter().filter(|replica| !replica.host_network);
    let packets = mean(own_network.filter_map(|replica| Some(replica.metrics?.packets_per_minute?.0)));
    let serving = f64::from(situation.replicas.serving() + situation.replicas.lost_readiness);
    situation.load.packets_per_minute = packets.map(|packets| Amount(packets * serving));
}

/// The container `name` averaged over the replicas, with the age of its oldest reading.
fn average(replicas: &[Replica], name: &str) -> Result<(Container, Seconds), String> {
    let mut expected = 0;
    let mut readings: Vec<(Resources, &ContainerMetrics)> = Vec::new();
    for replica in replicas {
        let Some((_, requests)) = replica.containers.iter().find(|(other, _)| *other == name) else { continue };
        expected += 1;
        let mut containers = replica.metrics.into_iter().flat_map(|metrics| &metrics.containers);
        let reading = containers.find(|reading| reading.name == name && reading.cpu.is_some());
        readings.extend(reading.map(|reading| (*requests, reading)));
    }
    if readings.len() * 2 < expected {
        let container = if name.is_empty() { "the container".to_owned() } else { format!("container {name:?}") };
        return Err(format!("{container} has a fresh CPU reading in {} of {expected} replicas", readings.len()));
    }
    let over = |value: fn(&Resources, &ContainerMetrics) -> Option<f64>| {
        mean(readings.iter().filter_map(|(requests, reading)| value(requests, reading)))
    };
    let cpu = over(|requests, reading| Some(100.0 * reading.cpu?.0 / requests.cpu?.0));
    let memory = over(|requests, reading| Some(100.0 * reading.memory?.0 / requests.memory?.0));
    let container = Container {
        name: Some(name.to_owned()).filter(|name| !name.is_empty()),
        resources: readings[0].0,
        utilization: Utilization { cpu: cpu.map(Percent), memory: memory.map(Percent), ..Utilization::default() },
        usage: Resources {
            cpu: over(|_, reading| Some(reading.cpu?.0)).map(Millicores),
            memory: over(|_, reading| Some(reading.memory?.0)).map(|bytes| Bytes(bytes.round())),
            storage: None,
        },
        throttled: over(|_, reading| Some(reading.throttled?.0)).map(Share),
        type_name: None,
    };
    Ok((container, Seconds(readings.iter().map(|(_, reading)| reading.age.0).fold(0.0, f64::max).round())))
}

/// CPU use as a share of the request, and more for a container that its limit holds back.
fn tightness(container: &Container) -> OrderedFloat<f64> {
    let unrequested = container.usage.cpu.unwrap_or_default().0 / ASSUMED_REQUEST.0;
    let used = container.utilization.cpu.map_or(unrequested, |percent| percent.0 / 100.0);
    OrderedFloat(used + container.throttled.unwrap_or_default().0)
}

/// The mean, to a thousandth; `None` of nothing.
pub fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    Some((sum / count * 1000.0_f64).round() / 1000.0).filter(|mean| mean.is_finite())
}
