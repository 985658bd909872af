//! The time and memory of one process.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::store_support::files_under;
use crate::support::Sandbox;

pub const MIB: f64 = (1 << 20) as f64;

pub struct Usage {
    pub seconds: f64,
    /// Resident memory, the pages of mapped files included.
    pub peak_mib: f64,
    pub lines: usize,
}

/// A line of a process's status, in MiB; none once it has ended.
pub fn memory_of(process: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field))?.trim_matches([':', '\t', ' ', 'k', 'B']);
    Some(kib.parse::<f64>().ok()? / 1024.0)
}

/// Runs `command`, and shows `on_line` the process and each line that it prints.
pub fn measure(command: &mut Command, mut on_line: impl FnMut(u32, &[u8])) -> Usage {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let process = child.id();
    let peak = thread::spawn(move || {
        let peaks = std::iter::from_fn(|| memory_of(process, "VmHWM"));
        peaks.inspect(|_| thread::sleep(Duration::from_millis(5))).last()
    });
    let (mut out, mut line, mut lines) =
        (BufReader::with_capacity(1 << 16, child.stdout.take().unwrap()), Vec::new(), 0);
    while out.read_until(b'\n', &mut line).unwrap() > 0 {
        on_line(process, &line);
        line.clear();
        lines += 1;
    }
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    Usage { seconds: start.elapsed().as_secs_f64(), peak_mib: peak.join().unwrap().unwrap_or(f64::NAN), lines }
}

/// The bytes that all files of the store take on disk.
pub fn disk_of(sandbox: &Sandbox) -> f64 {
    files_under(&sandbox.store())
        .iter()
        .filter_map(|file| file.metadata().ok())
        .map(|file| file.blocks() as f64 * 512.0)
        .sum()
}
