//! The queries on one preset's series, as a server labels them.

use super::Target;
use super::answer::Labels;
use super::catalog::{Catalog, scraped};
use super::containers::Reach;
use super::layout::Pace;
use super::preset::{Owner, Recipe};
use super::promql::{Selector, one_of};

/// Labels that tell the copies of a pair of Prometheus servers apart.
const REPLICA_LABELS: &[&str] = &["prometheus_replica", "replica", "__replica__"];

/// A recipe whose series a server has, and the queries on them.
#[derive(Debug, Clone)]
pub struct Source {
    pub recipe: &'static Recipe,
    pub pace: Pace,
    pub labels: Vec<&'static str>,
    requests: Selector,
    has_buckets: bool,
    /// Where a process may be scraped twice: the label that names it, and those that name each copy.
    copies: Option<(&'static str, String)>,
    /// The scrapes that bring these series.
    scrapes: Selector,
    /// The labels for namespace and pod in [`Self::health`], where the workload's own pods are scraped.
    pub scraped_pods: Option<[&'static str; 2]>,
}

impl Source {
    pub fn new(
        recipe: &'static Recipe,
        labels: Vec<&'static str>,
        catalog: &Catalog,
        jobs: &[String],
        pace: Pace,
    ) -> Self {
        let label = |candidates| catalog.label(recipe.requests, candidates);
        let replica = label(REPLICA_LABELS);
        let copies = (jobs.len() > 1 || replica.is_some()).then(|| {
            let process = label(scraped::POD).unwrap_or("instance");
            (process, ["job", "instance"].into_iter().chain(replica).collect::<Vec<_>>().join(","))
        });
        let on_pods = catalog.label("up", scraped::NAMESPACE).zip(catalog.label("up", scraped::POD));
        let on_pods = on_pods.filter(|_| matches!(recipe.owner, Owner::Workload(..) | Owner::Pod(..)));
        Self {
            recipe,
            pace,
            labels,
            requests: catalog.select(recipe.requests).with(recipe.filter),
            has_buckets: recipe.buckets.is_none_or(|buckets| catalog.has(buckets)),
            copies,
            scrapes: catalog.select("up").any_of("job", jobs),
            scraped_pods: on_pods.map(<[_; 2]>::from),
        }
    }

    /// Whose requests a series counts, in the form of [`Self::keys`].
    pub fn key_of(&self, labels: &Labels) -> String {
        let name = self.labels.iter().map(|label| labels.get(label)).collect::<Vec<_>>().join("/");
        match name.rsplit_once('@').filter(|_| self.recipe.owner == Owner::Generated) {
            Some((name, "kubernetes" | "kubernetescrd")) => name.rsplit_once('-').map_or(name, |cut| cut.0).to_owned(),
            Some((name, "docker" | "swarm")) => name.replace('_', "-"),
            _ => name,
        }
    }

    /// A classic bucket's upper bound in seconds. Parsing makes `1` and `1.0` the same bound.
    pub fn bound_of(&self, labels: &Labels) -> Option<f64> {
        labels.get("le").parse::<f64>().ok().map(|bound| bound / self.recipe.per_second)
    }

    /// The names under which series count requests of `target`.
    pub fn keys(&self, target: &Target) -> Vec<String> {
        let services = target.services.iter();
        match self.recipe.owner {
            Owner::Workload(..) | Owner::Named(_) => vec![target.workload()],
            Owner::Pod(..) => target.pod_names().map(|pod| target.qualify(pod)).collect(),
            Owner::Service(..) => services.map(|service| target.qualify(service)).collect(),
            Owner::Generated if target.is_swarm_service() => vec![target.name.replace('_', "-")],
            Owner::Generated => services.map(|service| format!("{}-{service}", target.namespace)).collect(),
        }
    }

    /// The request series in reach.
    pub fn select(&self, reach: Reach) -> Selector {
        let (all, first) = (self.requests.clone(), self.labels[0]);
        let target = match (reach, self.labels.len()) {
            (Reach::Fleet(namespace), 2) => return all.narrowed_to(first, namespace),
            (Reach::Fleet(_), _) => return all,
            (Reach::Workload(target) | Reach::Container(target, _), _) => target,
        };
        let within = |names: Vec<&str>| all.clone().is(first, &target.namespace).any_of(self.labels[1], names);
        match self.recipe.owner {
            Owner::Workload(..) => within(vec![&target.name]),
            Owner::Pod(..) => within(target.pod_names().collect()),
            Owner::Service(..) => within(target.services.iter().map(String::as_str).collect()),
            Owner::Named(_) => all.is(first, &target.workload()),
            Owner::Generated if target.is_swarm_service() => {
                all.matches(first, &format!("{}@(docker|swarm)", one_of(self.keys(target)).replace('-', "[-_]")))
            }
            Owner::Generated => all.matches(first, &format!("({})-[^-]+@kubernetes(crd)?", one_of(self.keys(target)))),
        }
    }

    /// The labels that a sum keeps: the owner's for a fleet, and none for one workload.
    fn kept(&self, reach: Reach) -> Vec<&'static str> {
        if matches!(reach, Reach::Fleet(_)) { self.labels.clone() } else { Vec::new() }
    }

    /// The rate of `counters` by `kept`, counting each process once however often it is scraped.
    fn total(&self, counters: &Selector, kept: &[&str], as_number: bool) -> String {
        let mut rates = counters.rate(self.pace.window);
        let is_native = self.recipe.buckets.is_none();
        if is_native && as_number {
            rates = format!("histogram_count({rates})");
        }
        let by = |more: &[&str]| [kept, more].concat().join(",");
        // Histograms have no maximum, and equal copies leave their shape as it is.
        if let Some((process, copy)) = self.copies.as_ref().filter(|_| as_number || !is_native) {
            rates = format!("max by ({}) (sum by ({}) ({rates}))", by(&[process]), by(&[process, copy]));
        }
        format!("sum by ({}) ({rates})", by(&[]))
    }

    pub fn rate(&self, reach: Reach) -> String {
        self.total(&self.select(reach), &self.kept(reach), true)
    }

    pub fn failures(&self, reach: Reach) -> String {
        self.total(&self.select(reach).with(self.recipe.failed), &self.kept(reach), true)
    }

    /// Classic buckets by `le`, or native histograms; none where buckets are switched off.
    pub fn durations(&self, reach: Reach) -> Option<String> {
        let (series, kept) = (self.select(reach), self.kept(reach));
        self.has_buckets.then(|| match self.recipe.buckets {
            Some(buckets) => self.total(&series.on(buckets), &[&kept[..], &["le"]].concat(), false),
            None => self.total(&series, &kept, false),
        })
    }

    /// The age of each owner's newest sample.
    pub fn age(&self, reach: Reach) -> String {
        format!("clamp_min(time() - max by ({}) (timestamp({})), 0)", self.labels.join(","), self.select(reach))
    }

    /// 1 where scrapes succeed and 0 where they fail: by pod, or else by the owners that a proxy lately reported on.
    pub fn health(&self, reach: Reach) -> String {
        let up = self.scrapes.clone();
        let Some([namespace, pod]) = self.scraped_pods else {
            let (by, series) = (self.kept(reach).join(","), self.select(reach));
            let reported = format!("count by ({}) (count_over_time({series}[15m]))", self.reporters(reach));
            let process = "max by (instance)";
            return format!("min by ({by}) (0 * {reported} + on (instance) group_left () {process} ({up}))");
        };
        let up = match reach {
            Reach::Fleet(name) => up.narrowed_to(namespace, name),
            Reach::Workload(target) | Reach::Container(target, _) => {
                up.is(namespace, &target.namespace).any_of(pod, target.pod_names())
            }
        };
        format!("max by ({namespace},{pod}) ({up})")
    }

    fn reporters(&self, reach: Reach) -> String {
        [&self.kept(reach)[..], &["instance"]].concat().join(",")
    }
}
