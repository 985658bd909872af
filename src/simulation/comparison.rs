//! Several policies on one scenario.

use rayon::prelude::*;
use serde::Serialize;

use super::queue::bisect;
use super::{
    Clairvoyant, Fhs, Fixed, Hpa, HpaSettings, HpaSweep, Plant, Policy, Proportional, Scenario, Score, Step, Stepwise,
    ThresholdAgent, counted_share,
};
use crate::situation::Sla;
use crate::units::Percent;

/// A policy by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Contender {
    /// The advisor, from an empty store
    Cbr,
    /// Kubernetes' HPA with only its target set
    Hpa,
    /// The HPA with the best target, window and minimum in hindsight
    TunedHpa,
    /// The fuzzy controller as published
    Fuzzy,
    /// One replica more or fewer at CPU thresholds
    Step,
    /// ceil(replicas x CPU / target)
    Proportional,
    /// An HPA whose target a Q-learning agent moves
    Agent,
    /// A count that never changes
    Fixed,
    /// A policy that knows the coming load
    Clairvoyant,
}

/// What the policies are made from.
pub struct Comparison<'a, P> {
    /// What they all run on.
    pub scenario: &'a Scenario<P>,
    /// The fuzzy controller.
    pub fhs: Fhs,
    /// The CPU target of the HPA and the Swarm scalers.
    pub target: u32,
    /// The fixed count; by default the smallest that does as well as the advisor.
    pub replicas: Option<u32>,
    /// Seeds the agent's training.
    pub seed: u64,
}

/// One policy's run.
#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    /// Which policy.
    pub policy: Contender,
    /// How it was set, for people.
    pub settings: String,
    /// The totals of the scored steps.
    #[serde(flatten)]
    pub score: Score,
    /// The share of the scored requests that were over the limit.
    pub violation_share: f64,
    /// Every step, scored or not.
    #[serde(skip)]
    pub steps: Vec<Step>,
}

impl<P: Plant> Comparison<'_, P> {
    /// Runs each of `contenders`, where `advisor` plays [`Contender::Cbr`].
    ///
    /// The policies that are set in hindsight get the advisor's violation share, or without it the SLA's allowance.
    pub fn run(&self, contenders: &[Contender], advisor: &mut impl Policy) -> Vec<Entry> {
        let advised = contenders.contains(&Contender::Cbr).then(|| self.entry(Contender::Cbr, String::new(), advisor));
        let allowance = self.scenario.template.slas().next().map(Sla::allowance).map_or(0.01, |share| share.0);
        let wanted = advised.as_ref().map_or(allowance, |entry| counted_share(entry.violation_share));
        let share = wanted.max(self.scenario.score(&mut Fixed(u32::MAX)).violation_share());
        let entry = |contender: &Contender| match self.baseline(*contender, share) {
            Some((settings, mut policy)) => Some(self.entry(*contender, settings, &mut *policy)),
            None => advised.clone(),
        };
        contenders.par_iter().filter_map(entry).collect()
    }

    fn entry(&self, contender: Contender, settings: String, policy: &mut dyn Policy) -> Entry {
        let steps = self.scenario.record(policy);
        let score = Score::of(&steps[self.scenario.scored.start.min(steps.len())..]);
        Entry { policy: contender, settings, score, violation_share: score.violation_share(), steps }
    }

    /// Any policy but the advisor, with its settings in words.
    fn baseline(&self, contender: Contender, share: f64) -> Option<(String, Box<dyn Policy>)> {
        let (scenario, target) = (self.scenario, Percent(f64::from(self.target)));
        let (min, max) = scenario.bounds();
        let reaches = |policy: &mut dyn Policy| scenario.score(policy).violation_share() <= share;
        let hpa = |settings: HpaSettings| (settings.to_string(), Box::new(Hpa::new(settings)) as Box<dyn Policy>);
        Some(match contender {
            Contender::Cbr => return None,
            Contender::Hpa => hpa(HpaSettings::stock(self.target)),
            Contender::TunedHpa => {
                let tuned = HpaSweep::default().tuned(scenario, share);
                hpa(tuned.map_or(HpaSettings { min: max, ..HpaSettings::stock(self.target) }, |tuned| tuned.settings))
            }
            Contender::Fuzzy => (format!("max {max}"), Box::new(self.fhs.clone())),
            Contender::Step => {
                let down = Percent(target.0 / 2.0);
                (format!("up at {target}, down at {down}"), Box::new(Stepwise::new(target, down, 1)))
            }
            Contender::Proportional => (target.to_string(), Box::new(Proportional::new(target))),
            Contender::Agent => {
                let (settings, steps) = match scenario.scored.start {
                    0 => ("trained on the scored load", scenario.scored.clone()),
                    start => ("trained before scoring", 0..start),
                };
                (settings.to_owned(), Box::new(ThresholdAgent::trained(scenario, steps, self.seed)))
            }
            Contender::Fixed => {
                let smallest =
                    || bisect(f64::from(min)..f64::from(max) + 1.0, |count| reaches(&mut Fixed(count as u32)));
                let count = self.replicas.unwrap_or_else(|| smallest() as u32).clamp(min, max);
                (crate::text::counted(count, "replica"), Box::new(Fixed(count)))
            }
            Contender::Clairvoyant => {
                let at = |log_price: f64| Clairvoyant::new(scenario, log_price.exp());
                (String::new(), Box::new(at(bisect(0.0..20.0, |log_price| reaches(&mut at(log_price))))))
            }
        })
    }
}
