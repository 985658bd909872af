//! `cbr snapshot`.

use std::io::{self, Write};

use super::Context;
use super::source::{SourceArgs, SourceKind};
use crate::cluster::Round;
use crate::situation::Situation;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The workload; NAME alone is looked for in the namespace of -n or of the context
    #[arg(value_name = "NAMESPACE/NAME")]
    workload: String,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    let mut source = args.source.clone();
    if let Some((namespace, _)) = args.workload.split_once('/').filter(|_| source.source == SourceKind::Kubernetes) {
        (source.namespace, source.all_namespaces) = (Some(namespace.to_owned()), false);
    }
    let situation = find(source.open(context)?.round(), &args.workload)?;
    context.print(&situation, |out, situation| {
        out.write_all(serde_saphyr::to_string(situation).map_err(io::Error::other)?.as_bytes())
    })
}

fn find(Round { workloads, blind, gaps }: Round, wanted: &str) -> anyhow::Result<Situation> {
    if let Some(why) = blind {
        anyhow::bail!("{why}");
    }
    let without_namespace = |name: &str| name.split_once('/').map_or(name, |(_, rest)| rest).to_owned();
    let (mut found, others): (Vec<_>, Vec<_>) = (workloads.into_iter().map(|observed| observed.situation))
        .partition(|situation| situation.workload == wanted || without_namespace(&situation.workload) == wanted);
    if let [first, second, ..] = &found[..] {
        anyhow::bail!("{wanted:?} may be {} or {}; name one of them", first.workload, second.workload);
    }
    found.pop().ok_or_else(|| {
        let distance = |name: &&str| strsim::levenshtein(&without_namespace(name), &without_namespace(wanted));
        let nearest = others.iter().map(|other| other.workload.as_str()).min_by_key(distance);
        let hint = nearest.map_or("its namespace shows none".to_owned(), |name| format!("the nearest name is {name}"));
        anyhow::anyhow!([vec![format!("there is no workload {wanted:?}; {hint}")], gaps].concat().join("\n"))
    })
}
