//! `cbr schema`, `cbr completions` and `cbr man`.

use std::fs;

use crate::support::{Sandbox, repo_file};

const COMMANDS: [&str; 11] =
    ["retrieve", "learn", "cases", "fuzzy", "watch", "snapshot", "doctor", "scan", "dashboard", "simulate", "backtest"];

#[test]
fn the_published_schemas_are_current() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["schema", "--into", "schemas"]);
    for format in ["situation", "case", "advice", "config", "weights", "taxonomy"] {
        let printed = sandbox.ok(&["schema", format]);
        assert_eq!(fs::read_to_string(sandbox.dir().join(format!("schemas/{format}.json"))).unwrap(), printed);
        let published = fs::read_to_string(repo_file(&format!("docs/schemas/{format}.json"))).unwrap();
        assert!(published == printed, "{format}.json is out of date; run `cargo run -- schema --into docs/schemas`");
    }
}

#[test]
fn every_shell_gets_a_script_that_knows_every_command() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = Sandbox::new().ok(&["completions", shell]);
        assert!(COMMANDS.iter().chain(&["no-starter"]).all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let sandbox = Sandbox::new();
    sandbox.write("cbr.bash", sandbox.ok(&["completions", "bash"]));
    // This is how bash calls a completion function.
    let press_tab = r#"source cbr.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _cbr cbr "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in
        [("cbr ret", "retrieve"), ("cbr retrieve --sit", "--situation"), ("cbr cases list --output j", "json")]
    {
        let mut bash = sandbox.program("bash");
        bash.args(["-c", press_tab, "bash"]).args(typed.split(' '));
        assert_eq!(String::from_utf8(bash.output().unwrap().stdout).unwrap().trim(), offered);
    }
}

#[test]
fn the_man_page_refers_only_to_pages_that_are_written() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["man", "--into", "man1"]);
    let page = |name: &str| fs::read_to_string(sandbox.dir().join(format!("man1/{name}.1"))).unwrap().replace('\\', "");
    assert_eq!(sandbox.ok(&["man"]).replace('\\', ""), page("cbr"));
    let main = page("cbr");
    let referred: Vec<_> = main.lines().filter_map(|line| line.strip_suffix("(1)")).collect();
    assert!(COMMANDS.iter().all(|command| referred.contains(&&*format!("cbr-{command}"))), "{main}");
    assert!(referred.iter().all(|name| page(name).contains(".SH SYNOPSIS")));
    assert!(page("cbr-retrieve").contains("--situation") && page("cbr-cases-export").contains("--store"));
}

#[test]
fn a_broken_config_file_does_not_keep_its_schema_from_being_read() {
    let sandbox = Sandbox::new();
    sandbox.write("config.yaml", "wrokloads: {}");
    assert!(sandbox.ok(&["schema", "config", "--config", "config.yaml"]).contains("workloads"));
}
