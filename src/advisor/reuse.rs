//! Adapting the nearest cases to today's load and size, where no capacity has been learnt yet.
//!
//! Each case is restated as the count that would give today's replicas the load that its own had.
//! The fewest that held, and that failures do not outweigh, is the answer.

use super::proposal::{Proposal, whole_replicas};
use super::reading::{LIGHT_CPU, Reading, SATURATED_CPU};
use super::revise::proven_load;
use super::verdict::{Verdict, Yardstick};
use super::wording::{load_text, story};
use crate::advice::{Basis, LoadUnit, Plan, ReasonCode};
use crate::case::{Case, Origin};
use crate::similarity::Precedent;
use crate::situation::{Situation, SlaState};
use crate::text::counted;

/// Other workloads' cases count only this many at a time, and only within this many points of today's CPU.
const FEWEST_ANALOGIES: usize = 3;
const ANALOGY_CPU_GAP: f64 = 15.0;
/// A count is rejected once the failures at or above it weigh this much of the successes at or below.
const TOLERATED_FAILURES: f64 = 0.34;

/// One moment of a case, restated for today.
#[derive(Debug, Clone, Copy)]
struct Restated<'a> {
    case: &'a Case,
    replicas: f64,
    held: bool,
    by_proxy: bool,
    cpu: Option<f64>,
    weight: f64,
}

/// Why the cases give no answer, as the start of a sentence.
pub type NoAnswer = &'static str;

pub fn is_own(case: &Case, situation: &Situation) -> bool {
    case.situation.workload == situation.workload
        && case.situation.cluster == situation.cluster
        && !situation.workload.is_empty()
}

/// Another workload's case says something only if it is of the same kind and in the same state.
fn is_analogy(case: &Case, situation: &Situation, reading: &Reading) -> bool {
    let then = &case.situation;
    let near = then
        .container
        .cpu_percent()
        .zip(reading.cpu)
        .is_some_and(|(then, now)| (then.0 - now).abs() <= ANALOGY_CPU_GAP);
    let sizes = then.container.resources.cpu.zip(situation.container.resources.cpu);
    near && then.sla_state() == reading.sla
        && then.characteristic_counts() == situation.characteristic_counts()
        && sizes.is_none_or(|(then, now)| (0.25..=4.0).contains(&(then.0 / now.0)))
}

pub fn propose(situation: &Situation, reading: &Reading, precedents: &[Precedent]) -> Result<Proposal, NoAnswer> {
    let cases = || precedents.iter().map(|precedent| &*precedent.case);
    let own: Vec<_> = restate_all(cases().filter(|case| is_own(case, situation)), situation, reading);
    let from_own = !own.is_empty();
    let evidence = if from_own {
        own
    } else {
        let analogies: Vec<_> = cases().filter(|case| is_analogy(case, situation, reading)).collect();
        let real: Vec<_> = analogies.iter().copied().filter(|case| case.origin != Origin::Simulated).collect();
        let chosen = if real.len() >= FEWEST_ANALOGIES { real } else { analogies };
        if chosen.len() < FEWEST_ANALOGIES {
            return Err(if precedents.is_empty() { "There are no cases yet" } else { "No case is close enough" });
        }
        restate_all(chosen.into_iter(), situation, reading)
    };

    let serving = f64::from(reading.serving.max(1));
    let weight_of = |wanted: &dyn Fn(&Restated) -> bool| {
        evidence.iter().filter(|moment| wanted(moment)).map(|moment| moment.weight).sum::<f64>()
    };
    let support = |replicas: f64| weight_of(&|moment| moment.held && moment.replicas <= replicas);
    let against = |replicas: f64| weight_of(&|moment| !moment.held && moment.replicas >= replicas);
    let all_held = support(f64::MAX);
    if all_held == 0.0 {
        return Err("No similar case held the SLA");
    }
    // Today's red disproves every case that held with today's replicas or fewer.
    let disproved_up_to = if reading.is_broken() { serving } else { 0.0 };
    let best = evidence
        .iter()
        .filter(|moment| moment.held && moment.replicas > disproved_up_to)
        .filter(|moment| against(moment.replicas) <= TOLERATED_FAILURES * support(moment.replicas))
        .min_by(|a, b| a.replicas.total_cmp(&b.replicas))
        .filter(|_| support(disproved_up_to) <= all_held / 2.0)
        .ok_or("The closest cases disagree")?;

    let failed_at =
        evidence.iter().filter(|moment| !moment.held && moment.replicas < best.replicas).map(|moment| moment.replicas);
    let failed_at = failed_at.fold(0.0, f64::max);
    // A case that idled shows that far fewer would have done, unless fewer are known to fail.
    let slack = best.cpu.map_or(1.0, |cpu| (cpu / LIGHT_CPU).clamp(0.5, 1.0));
    let need = if failed_at.max(disproved_up_to) < best.replicas * slack / 1.5 {
        best.replicas * slack
    } else {
        best.replicas
    };
    let holds_now = reading.verdict.is_some() && !reading.is_broken() && reading.sla != Some(SlaState::Yellow);
    let count = if holds_now { whole_replicas(need).min(reading.current) } else { whole_replicas(need) };

    let agreement = 1.0 - (against(best.replicas) + support(disproved_up_to)) / weight_of(&|_| true);
    let trust = match (from_own, best.case.origin) {
        (true, _) => 0.8,
        (false, Origin::Simulated) => 0.35,
        (false, _) => 0.45,
    };
    let plan = reading.unit().and_then(|unit| {
        let load = reading.load(unit)?;
        Some(Plan { unit, load, expected_load: load, capacity: load / need.min(count.into()) })
    });
    let demand = plan.map_or_else(|| "today's load".to_owned(), |plan| load_text(plan.load, plan.unit));
    let verb = if count < whole_replicas(need) { "is holding on" } else { "needs" };
    let message = format!("{}; {demand} {verb} {}.", story(best.case, situation), counted(count, "replica"));
    let proposal = Proposal {
        plan,
        fullness: (from_own && failed_at > 0.0).then_some(need / serving),
        by_proxy: best.by_proxy,
        ..Proposal::new(count, Basis::Cases, trust * agreement * all_held / (all_held + 0.35))
    };
    Ok(proposal.because(ReasonCode::Precedent, message))
}

fn restate_all<'a>(
    cases: impl Iterator<Item = &'a Case>,
    situation: &Situation,
    reading: &Reading,
) -> Vec<Restated<'a>> {
    // Ranks weigh the same under any weights of osim, whose scale is the user's to choose.
    let weighted = cases.enumerate().map(|(rank, case)| (case, 1.0 / (1.0 + rank as f64 / 4.0)));
    weighted.flat_map(|(case, weight)| restate(case, weight, situation, reading)).flatten().collect()
}

/// The outcome of `case`, and the situation before it if that was a failure.
fn restate<'a>(case: &'a Case, weight: f64, situation: &Situation, reading: &Reading) -> [Option<Restated<'a>>; 2] {
    let Case { situation: then, outcome, action, .. } = case;
    let own = is_own(case, situation);
    // A smaller container carries less in proportion; a larger one is not trusted to carry more so.
    let sizes = situation.container.cpu_request().zip(then.container.cpu_request());
    let resized = sizes.map_or(1.0, |(now, then)| (now.0 / then.0).min((now.0 / then.0).sqrt()));
    let moment = |verdict: Verdict, requests: Option<f64>, cpu: Option<f64>, replicas: u32| {
        let verdict =
            Yardstick::promised(situation).filter(|_| own).map_or(verdict, |yardstick| verdict.under(yardstick));
        let by_requests = requests
            .zip(reading.requests)
            .filter(|_| own)
            .map(|(then, now)| now / (then * resized) * f64::from(replicas));
        let by_cpu = cpu.zip(reading.cpu).map(|(then, now)| now / then * f64::from(reading.serving));
        let replicas = by_requests.or(by_cpu).filter(|replicas| replicas.is_finite())?;
        let by_proxy = verdict.yardstick == Yardstick::Proxy;
        Some(Restated { case, replicas: replicas.max(1e-3), held: !verdict.is_broken(), by_proxy, cpu, weight })
    };

    let (requests, cpu) =
        (then.load.requests_per_second.map(|rate| rate.0), then.container.cpu_percent().map(|cpu| cpu.0));
    let before = Verdict::by_sla(then).filter(|verdict| verdict.is_broken() && action.from != action.to);
    let after = Verdict::by_outcome(case).and_then(|verdict| {
        // An outcome that is a colour alone is taken to have had the load of its situation.
        let ready = outcome.ready.unwrap_or(action.to);
        let requests = outcome.requests_per_second.map(|rate| rate.0).or(requests);
        let requests = requests.map(|requests| proven_load(requests, verdict, outcome.error_rate.map(|rate| rate.0)));
        let shared = cpu.map(|cpu| cpu * f64::from(then.replicas.serving()) / f64::from(ready));
        moment(verdict, requests, outcome.cpu.map(|cpu| cpu.0).or(shared), ready).filter(|_| ready > 0)
    });
    [after, before.and_then(|verdict| moment(verdict, requests, cpu, then.replicas.serving()))]
}

/// An own case in which, at about today's load, clearly more replicas left the SLA as red as it was.
pub fn more_did_not_help<'a>(
    situation: &Situation,
    reading: &Reading,
    precedents: &'a [Precedent],
) -> Option<&'a Case> {
    let load = reading.load(LoadUnit::RequestsPerSecond)?;
    let load_of = |case: &Case| {
        case.outcome.requests_per_second.or(case.situation.load.requests_per_second).map_or(0.0, |rate| rate.0)
    };
    let mut own = precedents.iter().map(|precedent| &*precedent.case).filter(|case| is_own(case, situation));
    let held = |case: &Case| Verdict::by_outcome(case).is_some_and(|verdict| !verdict.is_broken());
    if own.clone().any(|case| held(case) && load_of(case) >= 0.8 * load) {
        return None;
    }
    own.find(|case| {
        let Case { situation: before, action, outcome, .. } = case;
        let cpus = before.container.cpu_percent().zip(outcome.cpu);
        let relaxed =
            cpus.map_or(action.to > reading.current, |(before, after)| after.0 < SATURATED_CPU.min(0.75 * before.0));
        let grew = f64::from(action.to) >= 1.5 * f64::from(action.from) && action.to >= reading.current;
        let stayed_red = before.sla_state() == Some(SlaState::Red) && !held(case) && !outcome.proxy;
        let latencies = Verdict::by_sla(before).and_then(|verdict| verdict.latency).zip(outcome.latency);
        grew && relaxed
            && stayed_red
            && latencies.is_none_or(|(before, after)| after.0 > 0.7 * before)
            && (0.8..=1.25).contains(&(load_of(case) / load))
    })
}
