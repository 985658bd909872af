//! The manual, followed as a new user would: every `sh` block runs, and every link leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rayon::prelude::*;
use regex::Regex;

use crate::support::{Sandbox, repo_file};

/// Each page with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repo_file("docs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "CHANGELOG.md", "lab/README.md"].map(|path| PathBuf::from(repo_file(path)));
    let pages = docs.chain(others).filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Runs `script` beside copies of the folders that the pages name, and returns its stderr if it fails.
fn failure_of(script: &str) -> Option<String> {
    let sandbox = Sandbox::new();
    let mut copy = sandbox.program("cp");
    assert!(
        copy.arg("-r").args(["examples", "taxonomies", "casebase"].map(repo_file)).arg(".").status().unwrap().success()
    );
    let cbr = Path::new(env!("CARGO_BIN_EXE_cbr")).parent().unwrap();
    let mut bash = sandbox.program("bash");
    bash.args(["-e", "-c", &format!("PATH=$0:$PATH; set -x\n{script}")]).arg(cbr).stdin(Stdio::null());
    let output = bash.output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn every_pages_commands_succeed_in_order() {
    let block = Regex::new(r"(?ms)^```sh\n(.*?)^```").unwrap();
    let script_of = |text: &str| block.captures_iter(text).map(|found| found[1].to_owned()).collect::<String>();
    let scripts: Vec<_> = pages()
        .into_iter()
        .map(|(path, text)| (path, script_of(&text)))
        .filter(|(_, script)| !script.is_empty())
        .collect();
    assert!(scripts.iter().any(|(path, _)| path.ends_with("README.md")));
    let failures: Vec<_> = scripts
        .par_iter()
        .filter_map(|(path, script)| failure_of(script).map(|stderr| format!("{}:\n{stderr}", path.display())))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_command_that_fails_is_noticed() {
    let stderr = failure_of("cbr retrieve --situation absent.json\ncbr --version").unwrap();
    assert!(stderr.contains("absent.json") && !stderr.contains("--version"), "{stderr}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor_of = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |anchor: regex::Match| {
                let page = fs::read_to_string(&target).unwrap();
                page.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor.as_str())
            };
            if !(target.exists() && found.get(2).is_none_or(has_heading)) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
