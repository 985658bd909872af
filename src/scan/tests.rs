use std::f64::consts::TAU;

use super::*;
use crate::history::Sample;
use crate::situation::{Inelastic, Resources, WorkloadId};
use crate::units::{Amount, Bytes, Millicores, Percent, Share};

const STEP_MINUTES: usize = 5;
const STEPS_A_DAY: usize = 1440 / STEP_MINUTES;

/// From 100 requests a second at midnight to 400 at noon.
fn load_at(step: usize) -> f64 {
    250.0 - 150.0 * (TAU * step as f64 / STEPS_A_DAY as f64).cos()
}

/// Three days of a service whose replicas are full at 100 requests a second. `latency` is given the step and how full they are.
fn history(settings: &str, replicas: impl Fn(usize) -> u32, latency: impl Fn(usize, f64) -> f64) -> History {
    let sample = |step: usize| {
        let fullness = load_at(step) / f64::from(replicas(step)) / 100.0;
        Sample {
            time: Timestamp::from_second(1_767_571_200 + 60 * (STEP_MINUTES * step) as i64).unwrap(),
            replicas: Some(replicas(step)),
            ready: Some(replicas(step)),
            requests_per_second: Some(Amount(load_at(step))),
            cpu_percent: Some(Percent(100.0 * fullness.min(1.0))),
            latency: Some(Seconds(latency(step, fullness))),
            ..Sample::default()
        }
    };
    let settings = serde_saphyr::from_str(settings).unwrap();
    History::new(WorkloadId::named("api"), settings, (0..3 * STEPS_A_DAY).map(sample).collect())
}

fn queueing(_: usize, fullness: f64) -> f64 {
    0.06 / (1.0 - fullness).max(0.01)
}

const SLA: &str = "sla: p99=250ms";

fn examine(history: &History) -> Row {
    Scanner { advisor: Advisor::default(), retrieval: Retrieval::default(), replay: Seconds(7200.0) }
        .examine(history)
        .unwrap()
}

fn strain(history: &History) -> (bool, bool) {
    let strain = Moments::of(history, Advisor::default().tuning()).strain();
    (strain.is_trouble(), strain.follows_load_per_replica)
}

#[test]
fn misses_at_each_noon_are_a_shortage_even_when_scanned_at_night() {
    let row = examine(&history(SLA, |_| 4, queueing));
    assert_eq!((row.verdict, row.saving), (Verdict::UnderProvisioned, None));
    assert!(row.peak.is_some_and(|peak| peak.ran == 4 && peak.advised > 4), "{:?}", row.peak);
    assert!(examine(&history("{sla: p99=250ms, max: 4}", |_| 4, queueing)).reason.contains("raise the maximum"));
}

#[test]
fn a_service_that_breaks_at_low_cpu_is_still_short_of_replicas() {
    assert_eq!(strain(&history(SLA, |_| 10, |step, fullness| queueing(step, 2.5 * fullness))), (true, true));
}

#[test]
fn an_outage_a_slow_release_and_a_shared_limit_are_not_for_replicas_to_mend() {
    let outage =
        history(SLA, |_| 8, |step, fullness| if (380..460).contains(&step) { 3.0 } else { queueing(step, fullness) });
    let slow = history(SLA, |_| 8, |_, _| 0.6);
    let scaled = |step| (load_at(step) / 45.0).ceil() as u32 + if load_at(step) > 350.0 { 2 } else { 0 };
    let shared = history(SLA, scaled, |step, _| if load_at(step) > 330.0 { 1.0 } else { 0.1 });
    assert_eq!([&outage, &slow, &shared].map(strain), [(true, false); 3]);
    assert_eq!(examine(&slow).verdict, Verdict::NotFixable);
}

#[test]
fn a_shortage_that_was_mended_since_is_not_reported() {
    assert!(!strain(&history(SLA, |step| if step < STEPS_A_DAY { 4 } else { 7 }, queueing)).0);
}

#[test]
fn a_saving_needs_an_sla_and_stays_within_the_loads_on_record() {
    let row = examine(&history(SLA, |_| 10, queueing));
    let (replay, saving) = (row.replay.unwrap(), row.saving.unwrap());
    assert_eq!(row.verdict, Verdict::OverProvisioned);
    // No replica ever carried more than 40 a second, so the night's load takes three of the ten.
    assert!(saving.replica_hours_a_day <= 0.7 * replay.ran, "{saving:?} of {replay:?}");

    let by_cpu = examine(&history("{}", |_| 10, queueing));
    assert_eq!((by_cpu.verdict, by_cpu.saving), (Verdict::OverProvisioned, None));
    assert!(by_cpu.reason.contains("no saving is claimed"));
}

#[test]
fn hours_of_history_get_no_verdict_and_no_count() {
    let whole = history(SLA, |_| 10, queueing);
    let row = examine(&whole.before(whole.samples()[60].time));
    assert_eq!((row.verdict, row.advised, row.peak), (Verdict::TooLittleData, None, None));
    assert_eq!(examine(&whole.before(Timestamp::MIN)).verdict, Verdict::TooLittleData);
}

#[test]
fn a_stateful_set_is_never_advised_another_count() {
    for (replicas, verdict) in [(4, Verdict::NotFixable), (20, Verdict::LeftAlone)] {
        let mut history = history(SLA, |_| replicas, queueing);
        history.template.replicas.inelastic = Some(Inelastic::StatefulSet);
        let row = examine(&history);
        assert_eq!((row.verdict, row.advised, row.peak, row.saving), (verdict, Some(replicas), None, None));
    }
}

#[test]
fn prices_add_up_and_an_unknown_size_is_not_free() {
    let size = Resources { cpu: Some(Millicores(500.0)), memory: Some(Bytes::from_gib(2.0)), storage: None };
    let prices = Prices { replica: Some(1.0), cpu: Some(4.0), memory: Some(0.25) };
    assert_eq!(prices.of(size), Some(3.5));
    assert_eq!(prices.of(Resources { memory: None, ..size }), None);
    assert_eq!(Prices::default().of(size), None);
}

#[test]
fn trouble_ranks_first_by_severity_and_waste_by_money() {
    let blank = Row::of(&History::new(WorkloadId::default(), crate::settings::WorkloadSettings::default(), Vec::new()));
    let row = |name: &str, verdict| Row { workload: name.to_owned(), verdict, ..blank.clone() };
    let short = |name, missed| {
        let observed = Observed { by: Yardstick::Sla, missed: Share(missed), allowed: Share(0.01) };
        Row { observed: Some(observed), ..row(name, Verdict::UnderProvisioned) }
    };
    let roomy = |name, replica_hours_a_day, money| Row {
        saving: Some(Saving { replica_hours_a_day, money_a_day: Some(money) }),
        ..row(name, Verdict::OverProvisioned)
    };
    let rows = vec![
        row("a", Verdict::RightSized),
        roomy("b", 9.0, 1.0),
        roomy("c", 2.0, 5.0),
        short("d", 0.02),
        short("e", 0.3),
    ];
    let scan = Scan::new([Timestamp::UNIX_EPOCH; 2], DAY, Prices::default(), rows, Vec::new());
    assert_eq!(scan.workloads.iter().map(|row| row.workload.as_str()).collect::<String>(), "edcba");
    assert_eq!(scan.saving, Some(Saving { replica_hours_a_day: 11.0, money_a_day: Some(6.0) }));
}
