//! Writes that the system refuses. The live tests fill a real file system.

use std::process::Command;

use rand::SeedableRng;
use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::Xoshiro256PlusPlus;

use crate::simulated_fleet::numbered_cases;
use crate::store_support::stderr_of;
use crate::support::Sandbox;

/// Imports `cases`, which must fail since no file may grow past `kib`.
fn import_with_files_of_at_most(sandbox: &Sandbox, kib: u32, cases: &str) {
    sandbox.write("new.jsonl", cases);
    let script = format!("trap '' XFSZ; ulimit -f {kib}; exec \"$0\" \"$@\"");
    let output = sandbox.under(&["bash", "-c", &script], &["cases", "import", "new.jsonl"]).output().unwrap();
    assert!(
        output.status.code() == Some(1) && stderr_of(&output).contains("cbr-sled: File too large"),
        "{kib}: {output:?}"
    );
}

#[test]
fn a_write_that_fails_halfway_is_reported_and_damages_nothing() {
    // Words that do not compress fill sled's first segment with few cases.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let padded = |case: &str| case.replacen('#', &Alphanumeric.sample_string(&mut random, 1000), 1) + "\n";
    let (old, new) = (numbered_cases("old", 100), numbered_cases("new", 800).lines().map(padded).collect::<String>());
    let sandbox = Sandbox::new();
    sandbox.import(&old);
    let leftovers = || sandbox.ok(&["cases", "export", "--salvage", "--workload", "new"]).lines().count();
    // Sled's log cannot be opened, cannot take a second segment, or can take only a part of it.
    for kib in [8, 512, 600] {
        import_with_files_of_at_most(&sandbox, kib, &new);
        assert_eq!(leftovers() > 0, kib > 8, "{kib}");
        assert_eq!(sandbox.export(), old);
        assert_eq!(leftovers(), 0, "opening the store clears away what the import wrote");
    }
    sandbox.import(&new);
    assert_eq!(sandbox.json(&["cases", "verify"])["cases"], 900);
}

#[test]
fn a_read_only_store_gives_a_clear_error_and_can_still_be_salvaged() {
    let (sandbox, cases) = (Sandbox::new(), numbered_cases("old", 100));
    sandbox.import(&cases);
    sandbox.write("new.jsonl", numbered_cases("new", 1));
    let before = sandbox.store_files();
    let chmod =
        |mode| assert!(Command::new("chmod").args(["-R", mode]).arg(sandbox.store()).status().unwrap().success());
    // Root heeds permissions only without this capability.
    let is_root = rustix::process::geteuid().is_root();
    let wrapper: &[&str] = if is_root { &["setpriv", "--bounding-set=-dac_override"] } else { &["env"] };
    let run = |args: &[&str]| sandbox.under(wrapper, args).output().unwrap();

    chmod("a-w");
    let refused =
        [run(&["cases", "import", "new.jsonl"]), run(&["cases", "import", "new.jsonl", "--store", "store/in"])];
    let salvaged = run(&["cases", "export", "--salvage"]);
    chmod("u+w");
    for output in refused {
        let error = stderr_of(&output);
        assert!(
            output.status.code() == Some(1) && error.contains("store") && error.contains("Permission denied"),
            "{error}"
        );
    }
    assert_eq!(String::from_utf8(salvaged.stdout).unwrap(), cases);
    assert_eq!(sandbox.store_files(), before);
}
