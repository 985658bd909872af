//! `cbr watch`.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;

use anyhow::Context as _;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::acting::ActingArgs;
use super::output::Stdout;
use super::source::{SourceArgs, SourceKind, up_to_a_day};
use super::{Context, advice_text, output, watch_stdin};
use crate::advice::ReasonCode;
use crate::units::Seconds;
use crate::watch::{self, Posted, Watch};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The time from one round to the next
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = up_to_a_day)]
    interval: Seconds,
    /// Where to serve /metrics, /advice, /healthz and /readyz; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9227")]
    listen: SocketAddr,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    acting: ActingArgs,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    if args.source.source == SourceKind::Stdin {
        anyhow::ensure!(
            args.source.cluster.is_none(),
            "on stdin, name the cluster in each situation or in the config file"
        );
        anyhow::ensure!(
            args.acting.is_unused(),
            "--apply, --policy and the webhook need a cluster, not --source stdin"
        );
        return watch_stdin::run(context);
    }
    let as_json = context.format.is_json()?;
    let token = args.acting.token()?;
    let policies = args.acting.policies(context, token.is_some())?;
    log_to_stderr();
    let mut advisory = context.advisory()?;
    if !advisory.serve()? {
        tracing::warn!("another `cbr watch` owns this store, and advises with its settings for as long as it runs");
    }
    let source = args.source.open_to_learn(context)?;
    let mut watch = Watch::new(advisory, args.interval.duration()).with_policies(policies);
    if let Some(applier) = args.acting.applier(context, &*source, args.interval)? {
        watch = watch.applying(applier);
    }

    let (mut signals, control) = (Signals::new([SIGINT, SIGTERM])?, watch.control());
    std::thread::spawn(move || signals.forever().for_each(|_| control.stop()));
    let webhook = token.map(|token| watch::webhook(token, watch.board(), watch.control()));
    let address = watch::serve(args.listen, watch::routes(watch.board()).merge(webhook.unwrap_or_default()))
        .with_context(|| format!("cannot listen on {}; choose another address with --listen", args.listen))?;
    tracing::info!("listening on http://{address}");

    let mut shown = Shown::default();
    watch.run(source, |posted| {
        if as_json {
            output::with_raw_stdout(|out| {
                Ok(posted.iter().try_for_each(|one| output::write_json_line(out, &one.advice))?)
            })
        } else {
            output::with_stdout(|out| Ok(shown.write_changes(out, posted)?))
        }
    })?;
    tracing::info!("stopped");
    Ok(())
}

/// The libraries' own logs are left out: they repeat what a round reports, and may quote credentials.
pub(super) fn own_logs() -> Targets {
    Targets::new().with_target("cbr", tracing::Level::INFO)
}

fn log_to_stderr() {
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(io::stderr).log_internal_errors(false);
    tracing_subscriber::registry().with(own_logs()).with(lines).init();
}

/// Each workload's counts and deciding reason in the last round.
#[derive(Default)]
struct Shown(HashMap<String, (u32, u32, Option<ReasonCode>)>);

impl Shown {
    /// Writes a line for each workload whose advice has changed.
    fn write_changes(&mut self, out: &mut Stdout, posted: &[Posted]) -> io::Result<()> {
        let before = std::mem::take(&mut self.0);
        for Posted { advice, .. } in posted {
            let gist = (
                advice.replicas.current,
                advice.replicas.recommended,
                advice.reasons.first().map(|reason| reason.code),
            );
            if before.get(&advice.workload) != Some(&gist) {
                advice_text::write_line(out, advice)?;
            }
            self.0.insert(advice.workload.clone(), gist);
        }
        Ok(())
    }
}
