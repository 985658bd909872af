//! The use of a workload's tightest container through time, and its rollouts.

use std::collections::{BTreeMap, HashMap};

use super::inventory::{Kind, Listed};
use super::reader::{Column, Reader};
use super::size::Sizes;
use crate::history::Sample;
use crate::prometheus::Error;
use crate::prometheus::answer::Series;
use crate::prometheus::containers::{self, Cadvisor, Reach};
use crate::prometheus::layout::Layout;
use crate::units::{Amount, Bytes, Millicores, Share};

/// How long a new container's CPU counts as start-up rather than load, in seconds.
const WARM_UP: u32 = 60;

/// One container's CPU at one step, over the pods that report it.
#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    cores: f64,
    pods: u32,
    warm_cores: f64,
    warm_pods: u32,
}

impl Tally {
    /// The cores that each of `ready` replicas uses.
    fn per_replica(self, ready: Option<u32>) -> Option<f64> {
        let ready = ready.filter(|ready| *ready > 0).unwrap_or(self.pods);
        // A pod that has gone still has a rate, for work that the others now do. One that is not scraped has none.
        let warm = (self.warm_pods > 0).then(|| self.warm_cores / f64::from(self.warm_pods.min(ready)))?;
        // Just after growth, the old pods' rates still show load that they have since shared.
        Some(if self.pods > self.warm_pods { warm.min(self.cores / f64::from(ready.min(self.pods))) } else { warm })
    }
}

/// A workload's CPU series, added up.
#[derive(Debug, Default)]
struct Tallies {
    /// A tally for each step.
    by_container: BTreeMap<String, Vec<Tally>>,
    is_global: bool,
}

/// What the CPU series say about a workload as a whole.
#[derive(Debug, Default)]
pub struct Found {
    /// The tightest container; absent without any CPU.
    pub container: Option<String>,
    /// It is a Swarm service with one task on each node.
    pub is_global: bool,
}

/// Fills in CPU, memory, throttling, packets and requests, and on Swarm the counts.
pub async fn read(
    reader: &Reader<'_>,
    layout: &Layout,
    workload: &Listed,
    samples: &mut [Sample],
) -> Result<Found, Error> {
    let Some(cadvisor) = &layout.cadvisor else { return Ok(Found::default()) };
    let (target, reach) = (&workload.target, Reach::Workload(&workload.target));
    let sizes = Sizes { catalog: &layout.catalog, cadvisor, target };
    let mut tightest: Option<(Tightness, String, Column, Column)> = None;
    let Tallies { by_container, is_global } = tally(reader, cadvisor, workload, samples).await?;
    let presence = |tallies: &[Tally]| tallies.iter().filter(|tally| tally.pods > 0).count();
    let longest = by_container.values().map(|tallies| presence(tallies)).max().unwrap_or_default();
    // An init container or a debugging session runs briefly, and may be busy while it does.
    for (name, tallies) in by_container.into_iter().filter(|(_, tallies)| 2 * presence(tallies) >= longest) {
        let cpu: Column =
            tallies.iter().zip(&*samples).map(|(tally, sample)| tally.per_replica(sample.ready)).collect();
        let request = reader.slow_column(sizes.cpu(Some(&name))).await?;
        let tightness = Tightness::of(&cpu, &request);
        if tightest.as_ref().is_none_or(|(most, ..)| tightness > *most) {
            tightest = Some((tightness, name, cpu, request));
        }
    }
    let Some((_, name, cpu, cpu_request)) = tightest else { return Ok(Found::default()) };

    let alone = Reach::Container(target, &name);
    let mean = |query: Option<String>| query.map(|query| format!("avg({query})"));
    let memory = reader.slow_column(mean(cadvisor.memory(alone))).await?;
    let memory_request = reader.slow_column(sizes.memory(Some(&name))).await?;
    let throttled = reader.column(mean(cadvisor.throttling(alone))).await?;
    let packets = cadvisor.packets(reach).filter(|_| !workload.on_host_network);
    let packets = reader.column(packets.map(|query| format!("sum({query})"))).await?;
    for (step, sample) in samples.iter_mut().enumerate() {
        sample.cpu = cpu[step].map(Millicores::from_cores);
        sample.cpu_request = cpu_request[step].map(Millicores::from_cores);
        (sample.memory, sample.memory_request) = (memory[step].map(Bytes), memory_request[step].map(Bytes));
        sample.throttled = throttled[step].map(|share| Share(share.min(1.0)));
        sample.packets_per_minute = packets[step].map(Amount);
    }
    Ok(Found { container: Some(name), is_global })
}

/// Reads each pod's CPU and adds it up by container. Where two revisions run at once, it marks a rollout.
async fn tally(
    reader: &Reader<'_>,
    cadvisor: &Cadvisor,
    workload: &Listed,
    samples: &mut [Sample],
) -> Result<Tallies, Error> {
    let (reach, naming, is_swarm) =
        (Reach::Workload(&workload.target), cadvisor.naming, workload.kind == Kind::SwarmService);
    let query = if is_swarm {
        // Tasks are counted from these series, so those of a task that has ended must not linger.
        cadvisor.cpu_rates(reach).zip(cadvisor.containers(containers::CPU, reach)).map(|(rates, series)| {
            let fresh = format!("time() - timestamp({series}) < {}", 1.5 * cadvisor.pace.interval + 15.0);
            format!("max by (name,image) ({rates}) and on (name) ({fresh})")
        })
    } else {
        cadvisor.cpu(reach)
    };
    let Some(query) = query else { return Ok(Tallies::default()) };
    let warming_steps = (i64::from(WARM_UP + cadvisor.pace.window) / reader.grid.step) as usize;
    let mut by_container: BTreeMap<String, Vec<Tally>> = BTreeMap::new();
    // For each pod's container: the last step seen, and the first at which it is warm.
    let mut lives: HashMap<(String, String), (usize, usize)> = HashMap::new();
    let (mut revisions, mut running) = (Vec::new(), vec![None; samples.len()]);
    let mut is_global = false;
    let take = |series: &Series| {
        let (pod, container) = (series.labels.get(naming.pod), naming.container_of(&series.labels));
        is_global |= is_swarm && has_node_for_slot(pod);
        let revision = workload.revisions.get(pod).map_or(series.labels.get("image"), String::as_str);
        let revision = revisions.iter().position(|known| known == revision).unwrap_or_else(|| {
            revisions.push(revision.to_owned());
            revisions.len() - 1
        });
        let tallies = by_container.entry(container.to_owned()).or_insert_with(|| vec![Tally::default(); samples.len()]);
        let (last_seen, warm_from) = lives.entry((pod.to_owned(), container.to_owned())).or_default();
        for (step, cores) in reader.steps(series) {
            if step > *last_seen + 1 {
                *warm_from = step + warming_steps;
            }
            *last_seen = step;
            let tally = &mut tallies[step];
            (tally.cores, tally.pods) = (tally.cores + cores, tally.pods + 1);
            if step >= *warm_from {
                (tally.warm_cores, tally.warm_pods) = (tally.warm_cores + cores, tally.warm_pods + 1);
            }
            samples[step].rolling_out |= *running[step].get_or_insert(revision) != revision;
        }
    };
    reader.each(&query, take).await?;
    if let Some(tasks) = by_container.get("").filter(|_| is_swarm) {
        for (sample, tally) in samples.iter_mut().zip(tasks) {
            sample.replicas = Some(tally.pods).filter(|tasks| *tasks > 0);
        }
    }
    Ok(Tallies { by_container, is_global })
}

/// A task's container is named `service.slot.task`, and a global service has its node's id for the slot.
fn has_node_for_slot(container: &str) -> bool {
    let parts: Vec<_> = container.rsplitn(3, '.').collect();
    matches!(parts[..], [_, slot, _] if slot.parse::<u64>().is_err())
}

/// How close a container comes to its request. One with a request always ranks above one without.
#[derive(Debug, PartialEq, PartialOrd)]
enum Tightness {
    Unknown,
    Cores(f64),
    OfRequest(f64),
}

impl Tightness {
    /// By the use that nine steps in ten stay under.
    fn of(cpu: &Column, request: &Column) -> Self {
        let high = |mut values: Vec<f64>| {
            let rank = values.len().checked_sub(1)? * 9 / 10;
            Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
        };
        let shares = cpu.iter().zip(request).filter_map(|(cpu, request)| Some((*cpu)? / (*request)?));
        let of_request = high(shares.collect()).map(Self::OfRequest);
        of_request.or_else(|| high(cpu.iter().flatten().copied().collect()).map(Self::Cores)).unwrap_or(Self::Unknown)
    }
}
