//! `cbr dashboard` in a pseudo-terminal.

use std::io::Write;
use std::process::{Command, Stdio};

use cbr::advisor::Advisor;
use cbr::advisory::{Advisory, Retrieval};
use cbr::dashboard::{Dashboard, Knowledge, Mode};
use cbr::store::Folder;
use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Sandbox, repo_file};
use crate::terminal::Terminal;

fn open(sandbox: &Sandbox, options: &[&str]) -> Terminal {
    Terminal::start(&sandbox.command(&[&["dashboard"], options].concat()), 80, 24)
}

/// A line for `cbr watch --source stdin`.
fn situation(workload: &str, minutes_ago: i64) -> String {
    let time = Timestamp::now() - SignedDuration::from_mins(minutes_ago);
    let container = json!({"utilization": {"cpu": 60}});
    json!({"workload": workload, "time": time, "replicas": {"current": 4}, "container": container}).to_string() + "\n"
}

fn watch_once(sandbox: &Sandbox, situations: String) {
    assert!(sandbox.run(&["watch", "--source", "stdin"], situations).status.success());
}

fn import_example(sandbox: &Sandbox) {
    sandbox.ok(&["cases", "import", &repo_file("examples/cases.jsonl")]);
}

#[test]
fn the_demo_fills_every_view_and_leaves_the_store_alone() {
    let sandbox = Sandbox::new();
    let mut terminal = open(&sandbox, &["--demo"]);
    terminal.shows("11 workloads").press(" ").shows("PAUSED").press("/catalog\r").shows("1 of 11");
    terminal.press("\r").shows("shop/catalog  ").shows("Advice log");
    terminal.press("c").shows("shop/catalog · by time").shows("OSIM");
    terminal.press("4").shows("DISTANCE").shows("ec2›m5.*");
    terminal.press("5").shows("centroid");
    terminal.press("6").shows("AS IT IS");
    let has_newcomer = |screen: &str| screen.contains("│ new ");
    assert!(!has_newcomer(&terminal.until(|screen| screen.contains("q quit") && screen.contains("│ ·"))));
    terminal.press("llllllllll").shows("200%").until(has_newcomer);
    terminal.press("r").until(|screen| !has_newcomer(screen));
    assert!(terminal.press("q").ends_restored().success());
    assert!(!sandbox.store().exists());
}

#[test]
fn the_terminal_is_restored_however_it_is_told_to_end() {
    let endings: [fn(&mut Terminal) -> &mut Terminal; 6] = [
        |terminal| terminal.press("q"),
        |terminal| terminal.press("\x03"),
        |terminal| terminal.press("/\x03"),
        |terminal| terminal.signal(Signal::TERM),
        |terminal| terminal.signal(Signal::INT),
        |terminal| terminal.signal(Signal::HUP),
    ];
    for end in endings {
        let sandbox = Sandbox::new();
        let mut terminal = open(&sandbox, &[]);
        terminal.shows("The store is empty");
        assert!(terminal.is_raw() && terminal.screen().alternate_screen());
        assert!(end(&mut terminal).ends_restored().success());
        assert!(!sandbox.store().exists());
    }
}

/// No input makes `cbr` panic, so this test runs itself in the terminal, with a loop that does.
#[test]
fn a_panic_restores_the_terminal_and_is_reported() {
    if std::env::var_os("PANIC_IN_DASHBOARD").is_some() {
        let advisory = Advisory::in_memory(Advisor::default(), Retrieval::default());
        let work = || {
            while !std::path::Path::new("now").exists() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            panic!("on purpose")
        };
        let error = Dashboard::new(advisory, Knowledge::default(), Mode::Store).beside(work, || ()).run().unwrap_err();
        return println!("{error}");
    }
    let sandbox = Sandbox::new();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["dashboard::a_panic_restores", "--nocapture"])
        .env("PANIC_IN_DASHBOARD", "1")
        .current_dir(sandbox.dir());
    let mut terminal = Terminal::start(&command, 80, 24);
    assert!(terminal.shows("The store is empty").is_raw());
    sandbox.write("now", "");
    terminal.ends_restored();
    terminal.shows("the dashboard crashed").shows("on purpose");
}

#[test]
fn without_a_terminal_or_with_options_that_clash_it_says_so() {
    let sandbox = Sandbox::new();
    for (options, cause) in [
        (&["dashboard"][..], "needs an interactive terminal"),
        (&["dashboard", "--source", "kubernetes"], "needs an interactive terminal"),
        (&["dashboard", "--demo", "-n", "shop"], "takes no source's options"),
        (&["dashboard", "--output", "json"], "no --output"),
    ] {
        let message = sandbox.fails(options);
        assert!(message.contains(cause), "{message}");
    }
    assert!(!sandbox.store().exists());
}

#[test]
fn odd_names_resizing_and_the_wheel_break_nothing() {
    let sandbox = Sandbox::new();
    watch_once(&sandbox, situation("a\x1b[2J\x07", 0) + &situation("店/結帳", 0));
    let mut terminal = open(&sandbox, &[]);
    terminal.shows(r"╭─ a\u{1b}[2J\u{7}").press("\x1b[<65;10;5M").shows("╭─ 店/結帳");
    terminal.resize(20, 5).shows("Too small").resize(200, 50).shows("REASON");
    terminal.resize(80, 24).until(|screen| screen.contains("q quit") && !screen.contains("REASON"));
    assert!(terminal.press("q").ends_restored().success());
}

#[test]
fn a_workload_with_nothing_but_cpu_has_its_charts() {
    let sandbox = Sandbox::new();
    watch_once(&sandbox, situation("shop/api", 1) + &situation("shop/api", 0));
    open(&sandbox, &[]).shows("▇▇").press("2").shows("2.4 cores").shows("CPU (no latency)").shows(" 60% ");
}

#[test]
fn no_color_leaves_only_the_terminals_own_colours() {
    let sandbox = Sandbox::new();
    import_example(&sandbox);
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let mut terminal = Terminal::start(sandbox.command(&["dashboard"]).env("NO_COLOR", no_color), 80, 24);
        terminal.shows("browse 1 case").press("5").shows("centroid");
        let places = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
        let cells: Vec<_> = places.filter_map(|(row, column)| terminal.screen().cell(row, column)).collect();
        let plain = (vt100::Color::Default, vt100::Color::Default);
        assert_eq!(cells.iter().any(|cell| (cell.fgcolor(), cell.bgcolor()) != plain), is_coloured);
        assert!(cells.iter().any(|cell| cell.inverse()));
    }
}

#[test]
fn other_commands_use_the_store_while_it_is_open_and_it_follows_them() {
    let sandbox = Sandbox::new();
    watch_once(&sandbox, situation("shop/old", 90));
    let mut terminal = open(&sandbox, &[]);
    terminal.shows("STALE 1h").shows("◌ 1h old").press("3").shows("No cases yet");
    import_example(&sandbox);
    terminal.shows("checkout-2026-11-20-1810");

    let mut command = sandbox.command(&["watch", "--source", "stdin"]);
    let mut watch = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    watch.stdin.as_mut().unwrap().write_all(situation("shop/new", 0).as_bytes()).unwrap();
    terminal.press("1").shows("shop/new").shows("● watch");
    assert!(watch.wait().unwrap().success());
    terminal.shows("○ store");
}

#[test]
fn a_case_is_forgotten_after_a_confirmation_and_a_trial_stores_nothing() {
    let sandbox = Sandbox::new();
    import_example(&sandbox);
    let revision = Folder::new(&sandbox.store()).revision();
    let mut terminal = open(&sandbox, &[]);
    terminal.shows("browse 1 case").press("6").shows("AS IT IS").press("ljljl").shows("330 req/s");
    terminal.press("3d").shows("Forget this case?").press("n").until(|screen| !screen.contains("Forget this case?"));
    assert_eq!(sandbox.json(&["cases", "stats"])["cases"], 1);
    assert_eq!(Folder::new(&sandbox.store()).revision(), revision);
    assert!(terminal.press("dyq").ends_restored().success());
    assert_eq!(sandbox.json(&["cases", "stats"])["cases"], 0);
}

#[test]
fn keys_are_answered_while_another_command_holds_the_store() {
    let sandbox = Sandbox::new();
    import_example(&sandbox);
    let lock = Folder::new(&sandbox.store()).try_lock().unwrap().unwrap();
    let (mut patient, mut impatient) = (open(&sandbox, &[]), open(&sandbox, &[]));
    impatient.shows("Waiting for the store").press("?").shows("any key closes");
    assert!(impatient.press("xq").ends_restored().success());
    patient.shows("Waiting for the store");
    drop(lock);
    patient.shows("browse 1 case");
}

#[test]
fn watching_a_cluster_that_cannot_be_seen_says_why_and_shares_the_store() {
    let sandbox = Sandbox::new();
    // It takes connections and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let kubeconfig = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", silent.local_addr().unwrap())}}],
    });
    sandbox.write("kubeconfig", kubeconfig.to_string());
    let mut terminal = open(&sandbox, &["--source", "kubernetes", "--request-timeout", "200ms"]);
    terminal.shows("No workloads yet").shows("● live").until(|screen| screen.contains(" » "));
    import_example(&sandbox);
    terminal.press("3").shows("checkout-2026-11-20-1810");
    assert!(terminal.signal(Signal::TERM).ends_restored().success());
}

#[test]
fn a_store_that_cannot_be_read_is_named_and_not_called_empty() {
    let sandbox = Sandbox::new();
    import_example(&sandbox);
    sandbox.write("store/cbr-format", "cbr store format 999");
    open(&sandbox, &[]).shows("The store cannot be read").shows("999");
}
