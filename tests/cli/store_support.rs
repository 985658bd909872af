//! What the tests of the store share: filling it, looking at its files, and a `watch` that stays up.

#![allow(dead_code, reason = "shared by several test and benchmark binaries, each of which uses a part")]

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

use crate::support::Sandbox;

pub const WATCH: [&str; 5] = ["watch", "--source", "stdin", "--output", "json"];

/// Text without repeats, which can therefore be found in the store's files.
pub const INCOMPRESSIBLE: &str = "qzjxkvwpfybg";

impl Sandbox {
    /// The stdout of a command that must succeed on `stdin`.
    #[track_caller]
    pub fn fed(&self, args: &[&str], stdin: &str) -> String {
        let output = self.run(args, stdin);
        assert!(output.status.success(), "cbr {args:?} failed: {}", stderr_of(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn import(&self, cases: &str) -> Value {
        serde_json::from_str(&self.fed(&["cases", "import", "-", "--output", "json"], cases)).unwrap()
    }

    #[track_caller]
    pub fn export(&self) -> String {
        self.ok(&["cases", "export"])
    }

    /// `WRAPPER cbr ARGS`, as isolated as [`Sandbox::command`].
    pub fn under(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let inner = self.command(args);
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]).arg(inner.get_program()).args(args).current_dir(self.dir()).env_clear();
        command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
    }

    /// The bytes of each file of the store, by its path within it.
    pub fn store_files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let read = |path: PathBuf| (path.strip_prefix(self.store()).unwrap().into(), std::fs::read(&path).unwrap());
        files_under(&self.store()).into_iter().map(read).collect()
    }

    /// A sandbox whose store has these files.
    pub fn with_store_files(files: &BTreeMap<PathBuf, Vec<u8>>) -> Self {
        let sandbox = Self::new();
        for (path, bytes) in files {
            let path = sandbox.store().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        sandbox
    }
}

/// The regular files under `folder`, at any depth. One that is renamed meanwhile may be missed.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_file() { vec![path] } else { files_under(&path) }).collect()
}

pub fn stderr_of(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// `cbr watch --source stdin` with its input held open. It is killed when dropped.
pub struct OpenWatch {
    pub process: Child,
    answers: Receiver<String>,
}

impl OpenWatch {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::spawn(sandbox.command(&WATCH))
    }

    pub fn spawn(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, answers)) = (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, answers }
    }

    /// Sends one situation and waits for its answer.
    #[track_caller]
    pub fn ask(&mut self, situation: &impl serde::Serialize) -> Value {
        let line = serde_json::to_string(situation).unwrap() + "\n";
        self.process.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
        serde_json::from_str(&self.answers.recv_timeout(Duration::from_mins(2)).expect("no answer came")).unwrap()
    }

    /// Closes its input and waits for its end.
    pub fn finish(mut self) -> ExitStatus {
        self.process.wait().unwrap()
    }
}

impl Drop for OpenWatch {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
