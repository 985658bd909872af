//! The guards, which come last for every basis and each leave a reason.
//!
//! Of the rules in `steer` the first that applies wins; those in `limit` then bound its result.

use super::proposal::{Proposal, whole_replicas};
use super::reading::{IDLE_CPU, LIGHT_CPU, Reading, STALE_AFTER};
use super::verdict::PROXY_CPU;
use crate::advice::{Reason, ReasonCode};
use crate::situation::{Inelastic, Situation, SlaState};
use crate::taxonomy::Taxonomies;
use crate::text::counted;
use crate::units::{Percent, Seconds, Share};

/// With learnt capacity, replicas are idle and light under these parts of it.
const IDLE_FULLNESS: f64 = 0.2;
const LIGHT_FULLNESS: f64 = 0.4;
/// How much is tried against a red that nothing explains.
const TRIAL_GROWTH: f64 = 1.45;

/// What memory and precedent add to the situation. The default knows nothing.
#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent findings, not the states of one thing")]
pub struct Signs {
    /// The count changed so recently that the metrics still describe the old one.
    pub unsettled: bool,
    /// The missing replicas should long have been ready.
    pub overdue: bool,
    /// The last growth has not settled, and demand has not risen since.
    pub growth_unproven: bool,
    /// The replicas are as busy as when the SLA broke for want of them.
    pub saturated: bool,
    /// A red that capacity does not explain is still waiting for its verdict.
    pub unexplained: bool,
    /// The SLA has been red for minutes on end.
    pub red_persists: bool,
    pub errors_raised: bool,
    pub backlog_growing: bool,
    pub load_falling: bool,
    /// The precedent that more replicas did not help at this load.
    pub did_not_help: Option<String>,
    /// How far load has collapsed.
    pub collapse: Option<String>,
    pub most_healthy: u32,
}

/// A count after the guards.
#[derive(Debug)]
pub struct Guarded {
    pub count: u32,
    /// Those that decided come before the proposal's own, and the others after.
    pub reasons: Vec<Reason>,
    /// The move mends a broken SLA or a broken bound, and must not wait.
    pub urgent: bool,
}

struct Guards<'a> {
    situation: &'a Situation,
    reading: &'a Reading,
    signs: &'a Signs,
    fullness: Option<f64>,
    foreseen: bool,
    result: Guarded,
    /// The reasons that promise to remove no replica, which a lower maximum makes untrue.
    against_shrinking: Vec<Reason>,
}

pub fn apply(
    proposal: &mut Proposal,
    situation: &Situation,
    reading: &Reading,
    signs: &Signs,
    taxonomies: &Taxonomies,
) -> Guarded {
    let result = Guarded { count: proposal.count, reasons: std::mem::take(&mut proposal.reasons), urgent: false };
    let mut guards = Guards {
        situation,
        reading,
        signs,
        fullness: proposal.fullness,
        foreseen: proposal.foreseen,
        result,
        against_shrinking: Vec::new(),
    };
    if let Some((code, message)) = guards.hands_off() {
        guards.hold(code, message);
    } else {
        guards.steer();
        guards.limit(taxonomies);
    }
    guards.result
}

impl Guards<'_> {
    fn set(&mut self, count: u32, code: ReasonCode, message: String) {
        let Guarded { count: before, reasons, .. } = &mut self.result;
        let place = if std::mem::replace(before, count) == count { reasons.len() } else { 0 };
        reasons.insert(place, Reason { code, message });
    }

    fn hold(&mut self, code: ReasonCode, message: String) {
        self.result.count = self.reading.current;
        self.result.reasons.insert(0, Reason { code, message });
    }

    /// Holds, and withdraws the proposal's case for a count that would not help.
    fn hold_without_proposal(&mut self, code: ReasonCode, message: String) {
        let withdrawn = [ReasonCode::Precedent, ReasonCode::Outlook, ReasonCode::Fuzzy];
        self.result.reasons.retain(|reason| !withdrawn.contains(&reason.code));
        self.hold(code, message);
    }

    fn hold_as_futile(&mut self, why: &str) {
        let message = format!("{why}. Look at its dependencies, locks and recent releases.");
        self.hold_without_proposal(ReasonCode::ScalingDoesNotHelp, message);
    }

    fn at_least(&mut self, count: u32, code: ReasonCode, message: String) {
        self.set(self.result.count.max(count), code, message);
    }

    fn never_shrink(&mut self, code: ReasonCode, why: &str) {
        let message = format!("{why}, so no replica is removed.");
        self.against_shrinking.push(Reason { code, message: message.clone() });
        self.at_least(self.reading.current, code, message);
    }

    fn is_under(&self, fullness: f64, cpu: f64) -> bool {
        self.fullness.map_or(self.reading.cpu_under(cpu), |learnt| learnt < fullness && !self.reading.cpu_saturated())
    }

    /// The reason to leave the count exactly as it is, bounds or no bounds.
    fn hands_off(&self) -> Option<(ReasonCode, String)> {
        let Situation { replicas, gaps, data_age, .. } = self.situation;
        if replicas.current == 0 {
            Some((ReasonCode::Paused, "Zero replicas is taken to be deliberate.".to_owned()))
        } else if self.situation.paused {
            Some((ReasonCode::Paused, "Advice is paused for this workload.".to_owned()))
        } else if self.reading.unit().is_none() && self.reading.backlog.is_none() {
            let what = match data_age.filter(|age| age.0 > STALE_AFTER) {
                Some(age) => {
                    format!("The measurements are {age} old, and those over {} are not trusted", Seconds(STALE_AFTER))
                }
                None => "Neither CPU nor load is known".to_owned(),
            };
            let why = if gaps.is_empty() { String::new() } else { format!(" ({})", gaps.join("; ")) };
            Some((ReasonCode::NoData, format!("{what}{why}, so the count stays.")))
        } else {
            let why = replicas.inelastic?;
            let way_out = match why {
                Inelastic::Global | Inelastic::Job => "",
                _ => "; `elastic: true` allows advice where replicas can be added freely",
            };
            Some((ReasonCode::NotElastic, format!("The count stays because {why}{way_out}.")))
        }
    }

    fn steer(&mut self) {
        let (signs, current) = (self.signs, self.reading.current);
        let in_flux = self.mind_rollout();
        if self.reading.sla == Some(SlaState::Red) {
            self.answer_red();
        } else if signs.errors_raised {
            let share = Share(self.reading.error_rate.unwrap_or_default());
            self.never_shrink(ReasonCode::SlaViolated, &format!("{share} of requests fail, which is more than usual"));
        } else if signs.backlog_growing {
            self.never_shrink(ReasonCode::SlaViolated, "The backlog is growing");
        } else if self.reading.sla == Some(SlaState::Yellow) && !signs.load_falling {
            self.never_shrink(ReasonCode::SlaViolated, "The SLA is yellow and load is not falling");
        } else if self.reading.is_broken() && self.result.count < current {
            self.never_shrink(ReasonCode::Proxy, "The replicas are full by their CPU");
        } else if signs.unexplained && self.result.count < current {
            self.never_shrink(ReasonCode::SlaViolated, "The SLA has only just recovered");
        } else if let Some(collapse) = &signs.collapse {
            self.hold(
                ReasonCode::TrafficCollapsed,
                format!("{collapse}: probably an outage upstream, so the count stays for now."),
            );
        } else if self.foreseen || self.reading.sla == Some(SlaState::Yellow) {
            // The outlook has weighed the quiet moment against what tends to follow it.
        } else if self.is_under(IDLE_FULLNESS, IDLE_CPU)
            && !in_flux
            && current > self.situation.replicas.lower_bound().max(1)
        {
            let count = self.result.count.min(current - current.div_ceil(4));
            self.set(
                count,
                ReasonCode::Idle,
                "The replicas are idle and nothing is violated, so the count comes down.".to_owned(),
            );
        } else if self.is_under(LIGHT_FULLNESS, LIGHT_CPU) && self.result.count > current {
            self.hold(
                ReasonCode::Idle,
                "The replicas have little to do and no outlook calls for more, so the count stays.".to_owned(),
            );
        }
    }

    /// Returns whether replicas are being replaced or are still starting.
    fn mind_rollout(&mut self) -> bool {
        let replicas = &self.situation.replicas;
        let absent = replicas.current.saturating_sub(self.reading.serving);
        let starting = absent.saturating_sub(replicas.unschedulable).saturating_sub(replicas.crash_looping);
        if replicas.crash_looping > 0 {
            let crashing = counted(replicas.crash_looping, "replica");
            self.never_shrink(
                ReasonCode::CrashLoop,
                &format!("There is a crash loop in {crashing}, which more replicas will not mend"),
            );
        }
        if replicas.rolling_out {
            self.never_shrink(ReasonCode::Rollout, "A rollout is under way");
        } else if starting > 0 && !replicas.over_quota && self.signs.overdue {
            let message = format!("Others must stand in for {} long overdue.", counted(starting, "replica"));
            self.set(self.result.count.saturating_add(starting.min(self.result.count)), ReasonCode::Rollout, message);
        } else if starting > 0 && !replicas.over_quota {
            self.never_shrink(
                ReasonCode::Rollout,
                &format!("{starting} of {} are still starting", counted(replicas.current, "replica")),
            );
        } else {
            return replicas.crash_looping > 0;
        }
        true
    }

    fn answer_red(&mut self) {
        let (Reading { current, serving, cpu, .. }, signs) = (*self.reading, self.signs);
        let overloaded = self.fullness.is_some_and(|fullness| fullness >= 1.0);
        if serving == 0 {
            let message = "The SLA is red because no replica is ready. Find out why they do not start.".to_owned();
            return self.hold_without_proposal(ReasonCode::Rollout, message);
        }
        if let Some(precedent) = signs.did_not_help.as_ref().filter(|_| !signs.saturated) {
            return self.hold_as_futile(&format!("The SLA is red, but {precedent}"));
        }
        if !signs.unsettled && !overloaded && self.is_under(IDLE_FULLNESS, IDLE_CPU) {
            let at = cpu.map_or_default(|cpu| format!(" at {} CPU", Percent(cpu)));
            return self.hold_as_futile(&format!("The SLA is red while the replicas idle{at}, so more will not help"));
        }
        let serving = f64::from(serving);
        let by_load = self.fullness.filter(|_| overloaded).map(|fullness| whole_replicas(serving * fullness));
        let understood = self.fullness.is_some() && !signs.unexplained;
        // A brief and slight overload is left to the allowance.
        self.result.urgent =
            !understood || signs.red_persists || self.fullness.is_some_and(|fullness| fullness >= 1.05);
        if let Some(count) = by_load.filter(|_| understood) {
            let message = format!("The SLA is red and the replicas are over capacity, so it takes at least {count}.");
            self.at_least(count.max(current), ReasonCode::SlaViolated, message);
        } else if signs.unsettled || self.reading.serving < current {
            self.never_shrink(ReasonCode::SlaViolated, "The SLA is red while the last change settles");
        } else if self.reading.cpu_saturated() && !understood {
            let count = whole_replicas(serving * (cpu.unwrap_or(100.0) / PROXY_CPU).max(1.15));
            let message = format!("The SLA is red and the replicas are saturated, so it takes at least {count}.");
            self.at_least(count.max(current + 1), ReasonCode::SlaViolated, message);
        } else {
            let step = if understood { current + 1 } else { whole_replicas(f64::from(current) * TRIAL_GROWTH) };
            self.at_least(
                step,
                ReasonCode::SlaViolated,
                format!("The SLA is red without a clear cause, so at least {step} replicas are tried."),
            );
        }
    }

    fn limit(&mut self, taxonomies: &Taxonomies) {
        let Situation { replicas, node, container, .. } = self.situation;
        let current = replicas.current;
        if replicas.over_quota {
            self.set(
                self.result.count.min(current),
                ReasonCode::NoRoom,
                "A resource quota refuses further replicas: raise the quota.".to_owned(),
            );
        } else if replicas.unschedulable > 0 {
            let kind = taxonomies
                .node_with_room_for(&container.resources, node)
                .map_or_default(|name| format!(", such as {name}"));
            let message =
                format!("No node has room for {}: add a node{kind}.", counted(replicas.unschedulable, "replica"));
            self.set(self.result.count.min(current), ReasonCode::NoRoom, message);
        }

        let doubled =
            if self.signs.growth_unproven { current } else { current.max(2 * self.reading.serving.min(current)) };
        let most = doubled.max(self.signs.most_healthy);
        if self.result.count > most {
            self.set(
                most,
                ReasonCode::Runaway,
                format!(
                    "{} may be needed, but so many were never seen healthy: {most} come first, and must settle.",
                    self.result.count
                ),
            );
        }

        let (min, max) = (replicas.lower_bound().max(1), replicas.upper_bound());
        self.result.urgent |= !(min..=max).contains(&current);
        if self.result.count < min {
            let source = if replicas.min.is_some() {
                format!("set by {}", replicas.min_source)
            } else {
                "the default without `min`".to_owned()
            };
            self.set(min, ReasonCode::AtMin, format!("The minimum is {min}, {source}."));
        } else if self.result.count > max {
            self.result.reasons.retain(|reason| max >= current || !self.against_shrinking.contains(reason));
            self.set(
                max,
                ReasonCode::AtMax,
                format!(
                    "The maximum is {max}, set by {}, although {} are called for.",
                    replicas.max_source, self.result.count
                ),
            );
        }
    }
}
