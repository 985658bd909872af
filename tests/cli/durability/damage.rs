//! Damaged files: the index mends itself, and harm to anything else is found and worked around.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Output;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use crate::simulated_fleet::{json_lines, numbered_cases, timeline};
use crate::store_support::{INCOMPRESSIBLE, WATCH, stderr_of};
use crate::support::{Sandbox, repo_file};

type Files = BTreeMap<PathBuf, Vec<u8>>;

const INDEX: &str = "cbr-index/index";
const LOG: &str = "cbr-sled/db";

/// The files of a store with a memory and several commits, and its cases.
fn sound_store() -> (Files, String) {
    let sandbox = Sandbox::new();
    sandbox.import(&numbered_cases("first", 200).replace("first#100", INCOMPRESSIBLE));
    sandbox.fed(&WATCH, &json_lines(timeline("watched", 2, 8, 1)));
    sandbox.import(&numbered_cases("second", 200));
    let cases = sandbox.export();
    (sandbox.store_files(), cases)
}

fn retrieve(sandbox: &Sandbox) -> String {
    sandbox.ok(&["retrieve", "--situation", &repo_file("examples/snapshot.json"), "--no-starter", "--output", "json"])
}

/// Runs a command in 1 GiB, where a huge allocation would abort it. It may fail, but only in words.
#[track_caller]
fn run_capped(sandbox: &Sandbox, args: &[&str], harm: &str) -> Output {
    let mut command = sandbox.under(&["bash", "-c", "ulimit -d 1048576; exec \"$0\" \"$@\""], args);
    let output = command.env("RAYON_NUM_THREADS", "2").output().unwrap();
    let error = stderr_of(&output);
    let is_explained = output.status.code() == Some(1) && error.starts_with("error: ");
    assert!((output.status.success() || is_explained) && !error.contains("panic"), "{harm}, {args:?}: {error}");
    output
}

/// Harms one file in one of the ways that disks and people do, and says how.
fn harm(files: &mut Files, random: &mut Xoshiro256PlusPlus) -> String {
    let path = if random.random() { LOG.into() } else { files.keys().choose(random).unwrap().clone() };
    let bytes = files.get_mut(&path).unwrap();
    // Most of the log's last segment is padding, where harm does none.
    let used = bytes.iter().rposition(|byte| *byte != 0).map_or(1, |last| last + 1);
    let at = if random.random_ratio(1, 6) { 0 } else { random.random_range(0..used) };
    let sector = at..bytes.len().min(at + 512);
    let how = ["a flipped bit", "zeros", "ones", "noise", "a cut", "removal"].into_iter().choose(random).unwrap();
    match how {
        "a flipped bit" => bytes[at] ^= 1 << random.random_range(0..8),
        "zeros" => bytes[sector].fill(0),
        "ones" => bytes[sector].fill(255),
        "noise" => random.fill(&mut bytes[sector]),
        "a cut" => bytes.truncate(at),
        _ => drop(files.remove(&path)),
    }
    format!("{how} at byte {at} of {}", path.display())
}

#[test]
fn random_damage_never_panics_never_passes_for_sound_and_costs_no_intact_case() {
    let rounds = std::env::var("CBR_DAMAGE_ROUNDS").map_or(16, |rounds| rounds.parse().unwrap());
    let ((sound, cases), snapshot) = (sound_store(), repo_file("examples/snapshot.json"));
    let (known, mut found): (HashSet<_>, _) = (cases.lines().collect(), 0);
    for seed in 0..rounds {
        let mut files = sound.clone();
        let harm = harm(&mut files, &mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let sandbox = Sandbox::with_store_files(&files);
        let run = |args: &[&str]| run_capped(&sandbox, args, &harm);
        let salvage = || String::from_utf8(run(&["cases", "export", "--salvage"]).stdout).unwrap();
        let at_first = salvage();
        assert!(at_first.lines().all(|case| known.contains(case)), "{harm}: salvage made up a case");

        run(&["retrieve", "--situation", &snapshot]);
        let export = run(&["cases", "export"]);
        assert!(!export.status.success() || export.stdout == cases.as_bytes(), "{harm}: export hid a loss");
        if run(&["cases", "verify"]).status.success() {
            assert!(export.status.success(), "{harm}: verify found nothing");
        } else {
            found += 1;
            assert!(salvage() == at_first, "{harm}: opening the store made it worse");
        }
    }
    println!("verify found damage in {found} of {rounds} stores; the others still gave every case");
    assert!(found > 0);
}

#[test]
fn one_bad_byte_costs_one_block_and_the_rest_moves_to_a_new_store() {
    let (mut files, cases) = sound_store();
    let log = files.get_mut(Path::new(LOG)).unwrap();
    for at in 0..log.len() {
        if log[at..].starts_with(INCOMPRESSIBLE.as_bytes()) {
            log[at] = b'F';
        }
    }
    let sandbox = Sandbox::with_store_files(&files);
    assert!(sandbox.fails(&["cases", "verify"]).contains("--salvage"));
    let (salvaged, fresh) = (sandbox.ok(&["cases", "export", "--salvage"]), Sandbox::new());
    assert_eq!(fresh.import(&salvaged)["added"], cases.lines().count() - 64);
}

#[test]
fn the_index_rebuilds_itself() {
    let (sound, _) = sound_store();
    let expected = retrieve(&Sandbox::with_store_files(&sound));
    let foreign = Sandbox::new();
    foreign.import(&numbered_cases("foreign", 400));
    let index = &sound[Path::new(INDEX)];
    let scrambled = index.iter().enumerate().map(|(at, byte)| if at > 128 { !byte } else { *byte }).collect();
    for bytes in
        [None, Some(index[..index.len() / 2].to_vec()), Some(scrambled), foreign.store_files().remove(Path::new(INDEX))]
    {
        let mut files = sound.clone();
        files.remove(Path::new(INDEX));
        files.extend(bytes.map(|bytes| (INDEX.into(), bytes)));
        let (searched, verified) = (Sandbox::with_store_files(&files), Sandbox::with_store_files(&files));
        assert_eq!(retrieve(&searched), expected);
        assert_eq!(searched.json(&["cases", "verify"])["index_rebuilt"], false, "the search should have saved it");
        assert_eq!(verified.json(&["cases", "verify"])["index_rebuilt"], true);
    }
}
