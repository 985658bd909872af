//! `cbr watch --source stdin`.

use std::time::{Duration, Instant};

use cbr::situation::Situation;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::simulated_fleet::{json_lines, timeline};
use crate::store_support::{OpenWatch, WATCH, parse_lines};
use crate::support::Sandbox;

fn replay(sandbox: &Sandbox, situations: &[Situation]) -> Vec<Value> {
    parse_lines(&sandbox.fed(&WATCH, &json_lines(situations)))
}

#[track_caller]
fn assert_same_advice(found: &[Value], expected: &[Value]) {
    assert_eq!(found.len(), expected.len());
    for (line, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "line {line}");
    }
}

#[test]
fn each_line_is_answered_before_the_next_is_sent() {
    let sandbox = Sandbox::new();
    let mut watch = OpenWatch::start(&sandbox);
    for situation in timeline("api", 1, 40, 1) {
        let advice = watch.ask(&situation);
        assert_eq!(advice["time"], situation.time.unwrap().to_string());
        assert_eq!(advice["replicas"]["current"], situation.replicas.current);
    }
    assert!(watch.finish().success());
}

#[test]
fn interleaved_workloads_each_keep_their_own_time_and_cases() {
    let (api, mut staged) = (timeline("api", 3, 8, 1), timeline("api", 3, 8, 2));
    for situation in &mut staged {
        situation.cluster = "staging".into();
    }
    // The second runs an hour behind the first.
    let later = api[30..].iter().zip(&staged).flat_map(<[_; 2]>::from);
    let mixed: Vec<_> = api[..30].iter().chain(later).cloned().collect();
    let (together, alone) = (Sandbox::new(), Sandbox::new());
    for (advice, situation) in replay(&together, &mixed).iter().zip(&mixed) {
        assert_eq!(advice["time"], situation.time.unwrap().to_string(), "{advice}");
        assert_eq!(advice["cluster"].as_str().unwrap_or_default(), situation.cluster);
    }
    replay(&alone, &api);
    let facts = |cases: String| -> Vec<_> {
        parse_lines(&cases).iter().map(|case| ["id", "situation", "outcome"].map(|part| case[part].clone())).collect()
    };
    assert!(alone.export().lines().count() > 3);
    assert_eq!(facts(together.ok(&["cases", "export", "--cluster", ""])), facts(alone.export()));
}

#[test]
fn a_bad_repeated_or_late_line_gets_an_error_line_and_changes_nothing() {
    let good = timeline("api", 2, 8, 1);
    let line = |at: usize| json_lines([&good[at]]);
    let bad = [
        ("{\"workload\": \"api\", \n".to_owned(), "cut short"),
        (line(20).replace("\"replicas\"", "\"replica\""), "did you mean `replicas`"),
        (line(19), "is not after this workload's last situation"),
        (line(3), "is not after this workload's last situation"),
        (json_lines([Situation { time: None, ..good[20].clone() }]), "needs each situation's `time`"),
        ("\u{0}\u{1b}[2J\n".to_owned(), "expected JSON Lines"),
        ("x".repeat(5 << 20) + "\n", "longer than the limit"),
    ];
    let faults: String = bad.iter().map(|(line, _)| line.as_str()).collect();
    let input = format!("{}\r\n{faults}{}", json_lines(&good[..20]), json_lines(&good[20..]).trim_end());
    let mut answers = parse_lines(&Sandbox::new().fed(&WATCH, &input));
    for ((answer, (_, expected)), number) in answers.drain(20..20 + bad.len()).zip(&bad).zip(22..) {
        assert!(answer["line"] == number && answer["error"].as_str().unwrap().contains(expected), "{answer}");
    }
    assert_same_advice(&answers, &replay(&Sandbox::new(), &good));
}

#[test]
fn restarts_give_the_same_advice_and_cases_as_none() {
    // Over a day with a reading every two minutes, so that all is being learnt; then one every 15 seconds.
    let all = timeline("api", 27, 1, 3);
    let (slow, fast) = all.split_at(26 * 240);
    let situations: Vec<_> = slow.iter().step_by(8).chain(fast).cloned().collect();
    let (straight, restarted) = (Sandbox::new(), Sandbox::new());
    let expected = replay(&straight, &situations);
    assert!(expected.iter().any(|advice| advice["basis"] == "cases"));
    let cuts = [0, 1, 47, 400, 781, 822, 903, situations.len()];
    let found: Vec<_> = cuts.windows(2).flat_map(|cut| replay(&restarted, &situations[cut[0]..cut[1]])).collect();
    assert_same_advice(&found, &expected);
    assert_eq!(restarted.export(), straight.export());
}

#[test]
fn a_signal_saves_what_was_learnt() {
    for signal in [Signal::TERM, Signal::INT] {
        let (sandbox, situations) = (Sandbox::new(), timeline("api", 1, 40, 1));
        let mut watch = OpenWatch::start(&sandbox);
        watch.ask(&situations[0]);
        let _held_open = watch.process.stdin.take();
        kill_process(Pid::from_child(&watch.process), signal).unwrap();
        assert!(watch.finish().success());
        let answers = replay(&sandbox, &situations[..2]);
        assert!(answers[0]["error"].is_string() && answers[1]["action"].is_string(), "{answers:?}");
    }
}

#[test]
fn a_quiet_loop_saves_by_itself() {
    let (sandbox, situations) = (Sandbox::new(), timeline("api", 2, 8, 1));
    let mut watch = OpenWatch::start(&sandbox);
    for situation in &situations {
        watch.ask(situation);
    }
    let twin = Sandbox::new();
    replay(&twin, &situations);
    let (learnt, deadline) = (twin.export(), Instant::now() + Duration::from_mins(2));
    assert_ne!(learnt, "");
    // Salvage reads the files without asking the loop.
    while sandbox.run(&["cases", "export", "--salvage"], "").stdout != learnt.as_bytes() {
        assert!(Instant::now() < deadline, "the cases never reached the disk");
        std::thread::sleep(Duration::from_millis(200));
    }
}

#[test]
fn a_case_that_the_loop_has_shown_survives_a_kill() {
    let (sandbox, situations) = (Sandbox::new(), timeline("api", 1, 8, 1));
    let mut watch = OpenWatch::start(&sandbox);
    // With this many workloads, the loop's own save is a minute away.
    for number in 0..240 {
        watch.ask(&Situation { workload: format!("other-{number}"), ..situations[0].clone() });
    }
    for situation in &situations {
        watch.ask(situation);
    }
    let shown = sandbox.export();
    drop(watch);
    assert_ne!(shown, "");
    assert_eq!(sandbox.export(), shown);
}

#[test]
fn a_line_from_the_far_future_can_be_forgotten() {
    let (sandbox, good) = (Sandbox::new(), timeline("api", 2, 8, 1));
    let stray = Situation { time: "2062-01-05T00:00:00Z".parse().ok(), ..good[30].clone() };
    replay(&sandbox, &[&good[..30], &[stray]].concat());
    assert!(replay(&sandbox, &good[30..31])[0]["error"].is_string());
    sandbox.ok(&["cases", "forget", "--workload", "api", "--from", "2062-01-05", "--to", "2062-01-05"]);
    let before = sandbox.export().lines().count();
    assert!(replay(&sandbox, &good[30..]).iter().all(|answer| answer["action"].is_string()));
    assert!(sandbox.export().lines().count() > before);
}

#[test]
fn text_is_one_line_for_each_line_and_the_config_applies() {
    let sandbox = Sandbox::new();
    sandbox.write("config.yaml", "cluster: prod");
    let input = json_lines(&timeline("api", 1, 40, 1)[..2]) + "nonsense\n";
    let said = sandbox.fed(&["watch", "--source", "stdin", "--config", "config.yaml"], &input);
    let lines: Vec<_> = said.lines().collect();
    assert!(lines.len() == 3 && lines[1].contains("api") && lines[1].contains("prod"), "{said}");
    assert!(lines[2].starts_with("error: standard input, line 3"), "{said}");
}
