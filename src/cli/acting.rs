//! The flags of `cbr watch` that choose a policy, let it change counts, and let alerts prompt it.

use std::path::PathBuf;

use anyhow::Context as _;

use super::Context;
use super::source::up_to_a_day;
use crate::cluster::Source;
use crate::units::{Percent, Seconds};
use crate::watch::{Applier, Limits, Policies, PolicyName, Token};

/// The token has no flag of its own, because other users can read a process's arguments.
const TOKEN_VARIABLE: &str = "CBR_WEBHOOK_TOKEN";
const USUAL_TARGET: Percent = Percent(70.0);

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Acting")]
pub struct ActingArgs {
    /// Set the replica count of each workload whose annotation or label cbr.apply is true
    #[arg(long)]
    apply: bool,
    /// The least time between two changes of one workload
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = up_to_a_day)]
    apply_cooldown: Seconds,
    /// The most changes of all workloads in a minute
    #[arg(long, value_name = "COUNT", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    apply_limit: u32,
    /// What chooses the count
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    policy: PolicyName,
    /// The CPU target of the proportional and step policies, in percent of the request [default: 70]
    #[arg(long, value_name = "PERCENT", value_parser = cpu_target)]
    target: Option<Percent>,
    /// Take Alertmanager's notifications at /alerts, with the bearer token in this file; or set `CBR_WEBHOOK_TOKEN`
    #[arg(long, value_name = "FILE")]
    webhook_token_file: Option<PathBuf>,
}

/// A target of 0.7 is far likelier to mean 70%, and would grow a workload a hundredfold.
fn cpu_target(text: &str) -> Result<Percent, String> {
    let target = text.parse::<Percent>().map_err(|error| error.to_string())?;
    (2.0..=1000.0).contains(&target.0).then_some(target).ok_or("it must be a percentage from 2 to 1000".to_owned())
}

impl ActingArgs {
    pub fn is_unused(&self) -> bool {
        !self.apply && self.policy == PolicyName::Cbr && self.target.is_none() && self.webhook_token_file.is_none()
    }

    /// The webhook's token. Without one there is no webhook.
    pub fn token(&self) -> anyhow::Result<Option<Token>> {
        let (place, text) = match (&self.webhook_token_file, std::env::var_os(TOKEN_VARIABLE)) {
            (Some(file), _) => {
                let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
                (file.display().to_string(), String::from_utf8_lossy(&bytes).into_owned())
            }
            (None, Some(text)) if !text.is_empty() => (TOKEN_VARIABLE.to_owned(), text.to_string_lossy().into_owned()),
            (None, _) => return Ok(None),
        };
        Token::new(&text).map(Some).with_context(|| format!("cannot use the webhook's token in {place}"))
    }

    pub fn policies(&self, context: &Context, has_webhook: bool) -> anyhow::Result<Policies> {
        let has_target = self.policy == PolicyName::Proportional || (self.policy == PolicyName::Step && !has_webhook);
        anyhow::ensure!(
            has_target || self.target.is_none(),
            "--target is for --policy proportional, and for --policy step without the webhook"
        );
        let rules = context.rules()?;
        Ok(Policies::new(self.policy, self.target.unwrap_or(USUAL_TARGET), rules, &context.config.advisor, has_webhook))
    }

    /// What changes `source`'s counts, with `--apply`. The store must exist.
    pub fn applier(
        &self,
        context: &Context,
        source: &dyn Source,
        interval: Seconds,
    ) -> anyhow::Result<Option<Applier>> {
        if !self.apply {
            return Ok(None);
        }
        let (limits, store) =
            (Limits { cooldown: self.apply_cooldown, per_minute: self.apply_limit }, context.store_dir()?);
        let applier = Applier::new(source.writer()?, limits, interval.duration(), &store);
        applier.map(Some).with_context(|| format!("cannot record changes in {}", store.display()))
    }
}
