//! `cbr fuzzy`.

use crate::support::Sandbox;

const RULES: &str = include_str!("../../casebase/rules.csv");
const BUSY: [&str; 7] = ["fuzzy", "--x-cpu", "1", "--x-packets", "0", "--replicas", "1"];

#[test]
fn the_command_meets_the_reference_vectors() {
    let sandbox = Sandbox::new();
    // The library's test takes every row; a process for each tenth covers the flags.
    for row in include_str!("../data/fuzzy-vectors.csv").lines().skip(1).step_by(10) {
        let flags = ["--max-replicas", "--max-step", "--x-cpu", "--x-packets", "--replicas"];
        let args: Vec<_> = flags.into_iter().zip(row.split(',')).flat_map(<[_; 2]>::from).collect();
        let delta = sandbox.json(&[&["fuzzy"], &args[..]].concat())["delta"].as_f64().unwrap();
        assert!((delta - row.rsplit(',').next().unwrap().parse::<f64>().unwrap()).abs() < 0.001, "{row}: {delta}");
    }
}

#[test]
fn the_text_gives_the_change_and_the_rules_that_fired() {
    let text = Sandbox::new().ok(&BUSY);
    assert!(text.starts_with("delta +2.5000, replicas 1 -> 4\n"), "{text}");
    assert!(text.contains("if CPU is very high, packets are very low and the count is low, then add some"), "{text}");
}

#[test]
fn edited_rules_apply_from_the_flag_or_the_config() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.csv", RULES.replace("5,VH,VL,L,MI", "5,vh,vl,l,li").replace(',', ";"));
    sandbox.write("config.yaml", "rules: mine.csv");
    for extra in [["--rules", "mine.csv"], ["--config", "config.yaml"]] {
        assert_eq!(sandbox.json(&[&BUSY[..], &extra].concat())["delta"], 1.25);
    }
}

#[test]
fn a_bad_rules_file_is_refused_with_the_place_and_the_cause() {
    let sandbox = Sandbox::new();
    for (replacement, place, cause) in [
        ("\n5,VH,VL,L,UP\n", "line 6", "\"UP\" is not one of HD, MD"),
        ("\n5,H,VL,L,MI\n", "line 6", "line 5 has the same conditions"),
        ("\n5.5,VH,VL,L,MI\n", "line 6", "whole number"),
        ("\n", "mine.csv", "no rule covers cpu VH, packets VL, replicas L"),
    ] {
        sandbox.write("mine.csv", RULES.replace("\n5,VH,VL,L,MI\n", replacement));
        let error = sandbox.fails(&[&BUSY[..], &["--rules", "mine.csv"]].concat());
        assert!(error.contains(place) && error.contains(cause), "{error}");
    }
}

#[test]
fn inputs_that_make_no_sense_are_refused() {
    let sandbox = Sandbox::new();
    for x in ["NaN", "-0.1", "inf"] {
        assert!(sandbox.fails(&["fuzzy", "--x-cpu", x, "--x-packets", "0", "--replicas", "1"]).contains("from 0 to 1"));
    }
    assert!(sandbox.fails(&[&BUSY[..], &["--min-replicas", "30"]].concat()).contains("above --max-replicas 20"));
}
