//! The simulator's other policies, with the last word on a live count. The advisor still looks on and learns.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::Posted;
use crate::advice::{Basis, Direction, Reason, ReasonCode};
use crate::advisor::Tuning;
use crate::fuzzy::Rules;
use crate::simulation::{Fhs, Policy, Proportional, Reading, Stepwise};
use crate::situation::Situation;
use crate::units::{Millicores, Percent};

/// A step that could not be taken for this long is no longer wanted. A lasting alert is sent again.
const ALERT_LIFE: Duration = Duration::from_mins(1);

/// What chooses the count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PolicyName {
    /// The advisor
    #[default]
    Cbr,
    /// The fuzzy controller as published; it needs cbr.max
    Fuzzy,
    /// ceil(replicas x CPU / target), at most once a minute
    Proportional,
    /// One replica more above the target and one fewer below half of it, or as alerts say; at most once a minute
    Step,
}

/// One workload's scaler, with what it remembers.
#[derive(Debug, Clone)]
enum Scaler {
    /// With the CPU at which a replica is full, unless that is its request.
    Fuzzy(Fhs, Option<Millicores>),
    Proportional(Proportional, Percent),
    Step(Stepwise, Percent),
    /// Steps when an alert says so, and never by itself.
    Alerted(Stepwise),
}

impl Scaler {
    /// The count, and the reason for it.
    fn decide(&mut self, situation: &Situation, alert: Option<Direction>) -> (u32, String) {
        let reading = Reading::of(situation);
        let hold = |why: &str| (reading.current, format!("{why}, so the count stays."));
        let pace = "and changes the count at most once a minute";
        match (self, reading.cpu().map(Percent), alert) {
            (Self::Alerted(step), _, Some(way)) => {
                (step.on_alert(&reading, way == Direction::ScaleUp), format!("An alert asks the step policy to {way}."))
            }
            (Self::Alerted(_), _, None) => hold("No alert asks for a step"),
            (_, None, _) => hold("This policy needs CPU use in percent of a request"),
            // Its replica axis spans the upper bound, so without one it would grow for ever.
            (Self::Fuzzy(..), ..) if situation.replicas.max.is_none() => hold("The fuzzy policy needs `max`"),
            (Self::Fuzzy(fhs, ceiling), Some(cpu), _) => {
                if let Some((ceiling, request)) = ceiling.zip(situation.container.resources.cpu) {
                    fhs.cpu_ceiling = Percent(100.0 * ceiling.0 / request.0);
                }
                (fhs.decide(&reading), format!("The published fuzzy rules answer {cpu} CPU."))
            }
            (Self::Proportional(scaler, target), Some(cpu), _) => {
                (scaler.decide(&reading), format!("The proportional policy steers {cpu} CPU towards {target}, {pace}."))
            }
            (Self::Step(scaler, target), Some(cpu), _) => (
                scaler.decide(&reading),
                format!("The step policy keeps {cpu} CPU between {target} and half of that, {pace}."),
            ),
        }
    }
}

#[derive(Debug)]
struct Track {
    scaler: Scaler,
    /// The scaler as it will be if this count is reached. Advice that nobody takes must not start its cooldown.
    if_taken: Option<(u32, Scaler)>,
    alert: Option<(Direction, Instant)>,
}

/// A policy for each workload. The default leaves the advisor's advice as it is.
#[derive(Debug, Default)]
pub struct Policies {
    pub(super) name: PolicyName,
    fresh: Option<Scaler>,
    tracks: HashMap<String, Track>,
}

impl Policies {
    /// The policy `name`, with `target` for its CPU, or if it is fuzzy with `rules` and the ceilings of `tuning`.
    ///
    /// With `by_alerts`, only those make a step.
    pub fn new(name: PolicyName, target: Percent, rules: Rules, tuning: &Tuning, by_alerts: bool) -> Self {
        let step = Stepwise::new(target, Percent(target.0 / 2.0), 1);
        let fresh = match name {
            PolicyName::Cbr => None,
            PolicyName::Fuzzy => {
                let packet_ceiling = tuning.packet_ceiling.map(|packets| packets.0);
                Some(Scaler::Fuzzy(Fhs { rules, packet_ceiling, ..Fhs::default() }, tuning.cpu_ceiling))
            }
            PolicyName::Proportional => Some(Scaler::Proportional(Proportional::new(target), target)),
            PolicyName::Step if by_alerts => Some(Scaler::Alerted(step)),
            PolicyName::Step => Some(Scaler::Step(step, target)),
        };
        Self { name, fresh, tracks: HashMap::new() }
    }

    /// Notes that an alert asks for a step.
    pub(super) fn alert(&mut self, workload: &str, way: Direction) {
        if let Some(track) = self.tracks.get_mut(workload) {
            track.alert = Some((way, Instant::now()));
        }
    }

    /// Puts the policy's count in place of the advisor's, and says whether it did.
    ///
    /// A workload that is paused, unseen or not elastic keeps the advisor's hold under every policy.
    pub(super) fn overrule(&mut self, situation: &Situation, posted: &mut Posted) -> bool {
        let Some(fresh) = &self.fresh else { return false };
        let track = self.tracks.entry(situation.workload.clone());
        let track = track.or_insert_with(|| Track { scaler: fresh.clone(), if_taken: None, alert: None });
        let (advice, current) = (&mut posted.advice, situation.replicas.current);
        if let Some((_, scaler)) = track.if_taken.take().filter(|(count, _)| *count == current) {
            (track.scaler, track.alert) = (scaler, None);
        }
        if posted.blind.is_some() || advice.has(ReasonCode::Paused) || advice.has(ReasonCode::NotElastic) {
            return false;
        }
        let alert = track.alert.filter(|(_, at)| at.elapsed() < ALERT_LIFE).map(|(way, _)| way);
        let mut scaler = track.scaler.clone();
        let (count, message) = scaler.decide(situation, alert);
        // Zero replicas is a pause, from which no policy would return.
        let count = count.max(1);
        if count == current {
            track.alert = None;
        } else {
            track.if_taken = Some((count, scaler));
        }
        let aside = format!("The advisor would run {}.", advice.replicas.recommended);
        advice.reasons = [message, aside].map(|message| Reason { code: ReasonCode::Policy, message }).into();
        (advice.replicas.recommended, advice.replicas.unguarded) = (count, count);
        advice.action = Direction::between(current, count);
        advice.basis = if self.name == PolicyName::Fuzzy { Basis::Fuzzy } else { Basis::None };
        (advice.confidence, advice.plan, advice.fuzzy, advice.neighbours) = (0.0, None, None, Vec::new());
        true
    }

    pub(super) fn retain(&mut self, is_watched: impl Fn(&str) -> bool) {
        self.tracks.retain(|workload, _| is_watched(workload));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::advisor::{Advisor, Memory};
    use crate::input::parse_document;

    fn policies(name: PolicyName, by_alerts: bool) -> Policies {
        Policies::new(name, Percent(50.0), Rules::default(), &Tuning::default(), by_alerts)
    }

    /// The count that is posted at `second` for these `replicas` at 100% CPU.
    fn count(policies: &mut Policies, second: i64, replicas: &str) -> u32 {
        let time = jiff::Timestamp::from_second(1_800_000_000 + second).unwrap();
        let container = "{resources: {cpu: 100m}, utilization: {cpu: 100}}";
        let text = format!("{{workload: a, time: {time}, container: {container}, replicas: {replicas}}}");
        let situation = parse_document("test", &text).unwrap();
        let mut posted = Posted::new(&situation, Advisor::default().advise(&Memory::default(), &situation, &[]));
        policies.overrule(&situation, &mut posted);
        posted.advice.replicas.recommended
    }

    #[test]
    fn the_cooldown_starts_only_once_the_advice_is_taken() {
        let policies = &mut policies(PolicyName::Proportional, false);
        let rounds = [(0, 2), (15, 2), (30, 4), (60, 4), (74, 4)];
        assert_eq!(rounds.map(|(time, now)| count(policies, time, &format!("{{current: {now}}}"))), [4, 4, 4, 4, 8]);
    }

    #[test]
    fn no_policy_moves_what_must_be_left_alone() {
        for name in [PolicyName::Fuzzy, PolicyName::Proportional, PolicyName::Step] {
            let once = |replicas| count(&mut policies(name, false), 0, replicas);
            assert!(once("{current: 2, max: 20}") > 2, "{name}");
            assert_eq!(once("{current: 2, max: 20, inelastic: stateful-set}"), 2);
            assert_eq!(once("{current: 2, max: 20}, paused: true"), 2);
            assert_eq!(once("{current: 2, max: 20}, data_age: 1h"), 2);
            assert_eq!(once("{current: 0, max: 20}"), 0);
        }
        assert_eq!(count(&mut policies(PolicyName::Fuzzy, false), 0, "{current: 2}"), 2);
    }

    #[test]
    fn the_fuzzy_policy_measures_cpu_against_the_configured_ceiling() {
        let under = |ceiling| {
            let tuning = Tuning { cpu_ceiling: Some(Millicores(ceiling)), ..Tuning::default() };
            let mut policies = Policies::new(PolicyName::Fuzzy, Percent(50.0), Rules::default(), &tuning, false);
            count(&mut policies, 0, "{current: 10, max: 20}")
        };
        assert!(under(100.0) > 10 && under(10_000.0) < 10);
    }

    #[test]
    fn an_alert_makes_one_step_and_its_echo_makes_none() {
        let policies = &mut policies(PolicyName::Step, true);
        assert_eq!(count(policies, 0, "{current: 4}"), 4);
        policies.alert("a", Direction::ScaleDown);
        assert_eq!([count(policies, 1, "{current: 4}"), count(policies, 2, "{current: 3}")], [3, 3]);
        policies.alert("a", Direction::ScaleDown);
        assert_eq!([count(policies, 3, "{current: 3}"), count(policies, 99, "{current: 3}")], [3, 3]);
    }
}
