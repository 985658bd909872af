//! A private folder and store for each test, and the real binary run inside it.

#![allow(dead_code, reason = "shared by several test and benchmark binaries, each of which uses a part")]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// A file of the repository.
pub fn repo_file(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A temporary working folder with its own store, home and kubeconfig.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn store(&self) -> PathBuf {
        self.dir().join("store")
    }

    /// Writes a file that commands can name without a path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.dir().join(name), content).unwrap();
    }

    /// `cbr ARGS`, inside the sandbox.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_cbr"));
        command.args(args);
        command
    }

    /// A program that cannot see the user's store, config, cluster or Docker engine.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.dir()).env("CBR_STORE", self.store());
        command.env("KUBECONFIG", self.dir().join("kubeconfig"));
        command.env("DOCKER_HOST", format!("unix://{}/docker.sock", self.dir().display()));
        command
    }

    pub fn run(&self, args: &[&str], stdin: impl Into<Vec<u8>>) -> Output {
        assert_cmd::Command::from_std(self.command(args)).write_stdin(stdin).output().unwrap()
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.run(args, "");
        assert!(output.status.success(), "cbr {args:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The output of a command that must succeed, with `--output json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--output", "json"]].concat())).unwrap()
    }

    /// The stderr of a command that must fail without a panic.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        let output = self.run(args, "");
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(matches!(output.status.code(), Some(1 | 2)), "cbr {args:?} gave {}: {stderr}", output.status);
        stderr
    }
}
