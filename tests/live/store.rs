//! The store against the real kernel: what it syncs, and a file system that fills up.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::simulated_fleet::{json_lines, numbered_cases, timeline};
use crate::store_support::{WATCH, stderr_of};
use crate::support::Sandbox;

/// Follows a trace, and gives the files and folders of the database that were changed and not yet
/// synced when the command made its report (or ended), with the number of syncs until then.
fn unsynced(trace: &str, store: &Path) -> (BTreeSet<PathBuf>, usize) {
    let (mut dirty, mut syncs) = (BTreeSet::<PathBuf>::new(), 0);
    // A failed call changes nothing, the rescue copy is gone before any commit, the index is derived,
    // the number in the lock may lag, and the socket ends with its process.
    let ignored = ["= -1 ", "resumed>", "cbr-sled.rescu", "cbr-index", "cbr-lock", "cbr-channel"];
    let calls = trace.lines().filter(|line| !ignored.iter().any(|part| line.contains(part)));
    for (name, arguments) in calls.filter_map(|line| line.split_once(' ')?.1.trim_start().split_once('(')) {
        let descriptor = || PathBuf::from(arguments.split(['<', '>']).nth(1).unwrap());
        let paths: Vec<_> = arguments.split('"').skip(1).step_by(2).map(Path::new).collect();
        match name {
            "write" if descriptor().ends_with("report") => break,
            "write" | "pwrite64" | "ftruncate" => drop(dirty.insert(descriptor())),
            "fsync" | "fdatasync" => syncs += usize::from(dirty.remove(&descriptor())),
            "openat" if !arguments.contains("O_EXCL") => {}
            "openat" | "mkdir" => drop(dirty.insert(paths[0].parent().unwrap().into())),
            "unlink" => drop(dirty.remove(paths[0])),
            "rename" => {
                let moved =
                    |path: PathBuf| path.strip_prefix(paths[0]).map_or(path.clone(), |rest| paths[1].join(rest));
                dirty = dirty.into_iter().map(moved).collect();
                dirty.insert(paths[1].parent().unwrap().into());
            }
            _ => {}
        }
    }
    dirty.retain(|path| (path.starts_with(store) || Some(&**path) == store.parent()) && path.exists());
    (dirty, syncs)
}

#[test]
fn everything_is_synced_before_a_change_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("few.jsonl", numbered_cases("few", 3));
    sandbox.write("many.jsonl", numbered_cases("many", 20_000));
    sandbox.write("situations.jsonl", json_lines(timeline("watched", 3, 8, 1)));
    let calls = "trace=write,pwrite64,ftruncate,fsync,fdatasync,openat,mkdir,rename,unlink";
    for args in [
        &["cases", "import", "few.jsonl"][..],
        &["cases", "import", "many.jsonl"],
        &["cases", "forget", "few#1"],
        &["cases", "prune", "--budget", "9000", "--include-imported"],
        &WATCH,
    ] {
        // The loop's advice is no report of a change, so its trace is followed to its end.
        let out = std::fs::File::create(sandbox.dir().join(if args == WATCH { "advice" } else { "report" }));
        let mut traced = sandbox.under(&["strace", "-f", "-y", "-s", "0", "-o", "trace", "-e", calls], args);
        let input = std::fs::File::open(sandbox.dir().join("situations.jsonl")).unwrap();
        assert!(traced.stdin(input).stdout(out.unwrap()).status().unwrap().success());
        let trace = std::fs::read_to_string(sandbox.dir().join("trace")).unwrap();

        let (dirty, syncs) = unsynced(&trace, &sandbox.store());
        assert!(dirty.is_empty() && syncs > 0, "{args:?} left {dirty:?} unsynced");
        let without_syncs = trace.replace("sync(", "nothing(");
        assert!(!unsynced(&without_syncs, &sandbox.store()).0.is_empty(), "the check sees no writes");
    }
}

/// A file system of 12 MiB at the sandbox's store.
struct SmallDisk(Sandbox);

impl SmallDisk {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.store()).unwrap();
        let mount =
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=12m", "tmpfs"]).arg(sandbox.store()).status();
        assert!(mount.unwrap().success(), "mounting a tmpfs needs root");
        Self(sandbox)
    }

    /// Fills it up to the last `spare` bytes.
    fn fill(&self, spare: u64) {
        let path = self.0.store().join("filler");
        assert!(std::fs::write(&path, vec![1; 13 << 20]).is_err());
        let filler = std::fs::File::options().write(true).open(path).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - spare).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(self.0.store()).status();
    }
}

#[track_caller]
fn assert_names_the_full_disk(output: &Output) {
    let error = stderr_of(output);
    let names_it = error.contains("the disk is full") || error.contains("No space left on device");
    assert!(output.status.code() == Some(1) && names_it && !error.contains("damaged"), "{output:?}");
}

#[test]
fn a_full_disk_gives_a_clear_error_and_damages_nothing() {
    let (disk, old, new) = (SmallDisk::new(), numbered_cases("old", 100), numbered_cases("new", 1000));
    let (sandbox, situations) = (&disk.0, json_lines(timeline("watched", 3, 8, 1)));
    let import = || sandbox.run(&["cases", "import", "-"], new.as_str());
    for spare in [0, 4 << 10, 8 << 10, 64 << 10, 600 << 10] {
        disk.fill(spare);
        assert_names_the_full_disk(&import());
    }
    disk.fill(8 << 20);
    sandbox.import(&old);
    for spare in [0, 4 << 10, 600 << 10, 2 << 20] {
        disk.fill(spare);
        assert_names_the_full_disk(&import());
        assert_names_the_full_disk(&sandbox.run(&WATCH, situations.as_str()));
        assert_eq!(sandbox.export(), old, "reading needs no room");
    }
    disk.fill(8 << 20);
    assert!(import().status.success());
    assert_eq!(sandbox.json(&["cases", "verify"])["cases"], 1100);
}
