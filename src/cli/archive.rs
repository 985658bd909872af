//! The flags that choose a period and workloads in Prometheus, which `learn`, `backtest` and `scan` share.

use std::collections::HashMap;

use anyhow::Context as _;
use jiff::Timestamp;

use super::orchestrator::{self, OrchestratorArgs};
use super::prometheus::PrometheusArgs;
use super::{Context, output};
use crate::cluster::Observed;
use crate::cluster::kubernetes::Namespaces;
use crate::input::parse_time;
use crate::prometheus::Orchestrator;
use crate::prometheus::history::{Archive, Listed, Period};
use crate::settings::WorkloadSettings;
use crate::units::Seconds;

/// The ids of the flags below, none of which applies to a CSV history.
pub const FLAGS: [&str; 9] =
    ["kubeconfig", "context", "docker_host", "source", "namespace", "all_namespaces", "since", "until", "step"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "History from Prometheus")]
#[command(mut_arg("kubeconfig", |flag| flag.help("Read annotations and bounds from this kubeconfig's cluster")))]
#[command(mut_arg("context", |flag| flag.help("Read annotations and bounds from this context's cluster")))]
pub struct ArchiveArgs {
    /// What runs the workloads
    #[arg(long, value_enum, ignore_case = true, default_value_t = Orchestrator::Kubernetes)]
    source: Orchestrator,
    /// Only this namespace, or on Swarm this stack [default: all]
    #[arg(long, short, value_name = "NAME")]
    namespace: Option<String>,
    /// Read all namespaces
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,
    /// How far back to read, or the time to start at
    #[arg(long, value_name = "DURATION|TIME", default_value = "14d", value_parser = Since::parse)]
    since: Since,
    /// The time to end at; UTC without an offset [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// The time between samples
    #[arg(long, value_name = "DURATION", default_value = "1m")]
    step: Seconds,
    #[command(flatten)]
    orchestrator: OrchestratorArgs,
    #[command(flatten)]
    pub prometheus: PrometheusArgs,
}

#[derive(Debug, Clone, Copy)]
enum Since {
    Ago(Seconds),
    Time(Timestamp),
}

impl Since {
    fn parse(text: &str) -> Result<Self, &'static str> {
        // A bare number would pass for a Unix time or a spreadsheet's date.
        let time = || parse_time(text).ok().filter(|_| text.parse::<f64>().is_err()).map(Self::Time);
        text.parse()
            .ok()
            .map(Self::Ago)
            .or_else(time)
            .ok_or("write a duration such as 14d, or a time such as 2026-03-25")
    }
}

/// What the command's other flags say about the workloads.
#[derive(Debug)]
pub struct Choice<'a> {
    pub workload: Option<&'a str>,
    pub cluster: Option<&'a str>,
    pub settings: WorkloadSettings,
}

impl ArchiveArgs {
    /// Connects, and lists the chosen workloads, of which there is at least one. `None` if no server is named.
    pub fn open(&self, context: &Context, choice: &Choice) -> anyhow::Result<Option<(Archive, Vec<Listed>)>> {
        let Some(prometheus) = self.prometheus.connect(context, self.source)? else { return Ok(None) };
        let (period, (namespace, wanted)) = (self.period()?, self.scope(choice.workload));
        let (address, declared) = self.declared(context, namespace)?.unzip();
        let cluster = match (orchestrator::given_name(context, choice.cluster, Some(&prometheus)), address) {
            (None, Some(address)) => orchestrator::default_name(context, &address, |_, _| Ok(()))?,
            (given, _) => given.unwrap_or_default(),
        };

        let _spinner = output::spinner("Finding workloads");
        let archive = Archive::open(&prometheus, period, &cluster)?;
        let mut workloads = archive.workloads(namespace)?;
        settle(&mut workloads, &declared.unwrap_or_default(), context, &choice.settings);
        if let Some(wanted) = wanted {
            let names = workloads.iter().map(|workload| workload.target.workload());
            let nearest = names.min_by_key(|name| strsim::levenshtein(name, &wanted)).unwrap_or_default();
            anyhow::ensure!(nearest == wanted, "no workload {wanted} ran during the period; did you mean {nearest}?");
            workloads.retain(|workload| workload.target.workload() == wanted);
        }
        Ok(Some((archive, workloads)))
    }

    /// The orchestrator's address and its workloads, if it is to be asked.
    ///
    /// The current kubeconfig context is often another cluster than the one in Prometheus, so it must be named.
    /// A swarm's labels are nowhere else, so the usual engine is tried.
    fn declared(&self, context: &Context, namespace: Option<&str>) -> anyhow::Result<Option<(String, Vec<Observed>)>> {
        let ask = || {
            let namespaces = namespace.map_or(Namespaces::All, |name| Namespaces::One(name.to_owned()));
            let mut source = self.orchestrator.connect(context, self.source, (namespaces, None), None)?;
            anyhow::Ok((source.address().to_owned(), source.declared().map_err(anyhow::Error::msg)?))
        };
        match self.source {
            _ if self.orchestrator.is_typed() => ask().map(Some),
            Orchestrator::Kubernetes => Ok(None),
            Orchestrator::Swarm => {
                Ok(ask().inspect_err(|why| output::warn(&format!("the services' labels are not read: {why:#}"))).ok())
            }
        }
    }

    /// The namespace to look in, and the full name of the one workload that is wanted.
    fn scope<'a>(&'a self, workload: Option<&'a str>) -> (Option<&'a str>, Option<String>) {
        let namespace = self.namespace.as_deref();
        match (workload.filter(|_| self.source == Orchestrator::Kubernetes), namespace) {
            (Some(name), _) if name.contains('/') => (name.split('/').next(), Some(name.to_owned())),
            (Some(name), Some(within)) => (namespace, Some(format!("{within}/{name}"))),
            _ => (namespace, workload.map(str::to_owned)),
        }
    }

    fn period(&self) -> anyhow::Result<Period> {
        // Prometheus repeats a series' last value for five minutes, which is no measurement of the future.
        let now = Timestamp::now();
        let until = self.until.map_or(now, |until| until.min(now));
        let since = match self.since {
            Since::Time(time) => time,
            Since::Ago(span) => until.checked_sub(span.duration()).context("--since reaches too far back")?,
        };
        Period::new(since, until, self.step).map_err(anyhow::Error::msg)
    }
}

/// Gives each workload its settings: the `flags`, the config file, and what the orchestrator or else Prometheus holds.
fn settle(workloads: &mut [Listed], declared: &[Observed], context: &Context, flags: &WorkloadSettings) {
    let declared: HashMap<_, _> = declared.iter().map(|observed| (&observed.situation.workload, observed)).collect();
    for workload in workloads {
        let name = workload.target.workload();
        match declared.get(&name) {
            Some(Observed { situation, settings, .. }) if situation.gaps.is_empty() => {
                workload.declare(situation, settings.clone());
            }
            unreadable => {
                if let Some(observed) = unreadable {
                    workload.withhold(observed.situation.gaps.clone());
                }
                workload.target.settings = context.config.settings_for(&name, workload.target.settings.clone());
            }
        }
        workload.target.settings = flags.clone().or(workload.target.settings.clone());
    }
}
