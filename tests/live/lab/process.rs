//! Processes that end with their test, and waiting on conditions.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

/// Long enough for a machine that is busy with other work.
const PATIENCE: Duration = Duration::from_mins(4);

/// Polls `probe` until it gives a value. Its error says how things stand, should it never do so.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match probe() {
            Ok(value) => return value,
            Err(state) => assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}: {state}"),
        }
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(50), Duration::from_millis(500)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()).ok_or_else(String::new));
}

/// A port below those of outgoing connections, so that it stays free while its server starts or restarts.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| rand::random_range(12_000..30_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Signals a process that the test has started.
pub fn signal(id: u32, signal: Signal) {
    kill_process(Pid::from_raw(id as i32).unwrap(), signal).unwrap();
}

/// Keeps a process from running until it is dropped. Its sockets stay open, like those of a server that hangs.
pub struct Frozen(u32);

impl Frozen {
    pub fn process(id: u32) -> Self {
        signal(id, Signal::STOP);
        Self(id)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        signal(self.0, Signal::CONT);
    }
}

/// The trimmed stdout of a command that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; see lab/README.md"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// A background process. It gets SIGTERM when dropped, and its last words are shown if the test failed.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let sink = || File::options().append(true).open(log.path()).unwrap();
        let child = command.stdin(Stdio::null()).stdout(sink()).stderr(sink()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{command:?}: {error}; see lab/README.md")), log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it has written to stdout and stderr.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// Waits for a line that holds `mark`, and returns the rest of that line.
    #[track_caller]
    pub fn wait_for_line(&mut self, mark: &str) -> String {
        wait_for(mark, || {
            let (ended, log) = (self.child.try_wait().unwrap(), self.log());
            let rest =
                log.split_once(mark).and_then(|(_, rest)| rest.split_once('\n')).map(|(rest, _)| rest.to_owned());
            assert!(rest.is_some() || ended.is_none(), "it ended without saying {mark:?}; see lab/README.md");
            rest.ok_or(log)
        })
    }

    pub fn signal(&self, which: Signal) {
        signal(self.id(), which);
    }

    /// Sends SIGTERM and waits.
    pub fn stop(&mut self) -> ExitStatus {
        if self.child.try_wait().unwrap().is_none() {
            self.signal(Signal::TERM);
        }
        self.child.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.stop();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("{}", lines[lines.len().saturating_sub(40)..].join("\n"));
        }
    }
}
