//! A real Prometheus on loopback, and generated series that are backfilled into it by remote write.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use super::tape::Tape;
use super::{Daemon, Frozen, free_port};

/// How to start a server.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The text of prometheus.yml.
    pub config: String,
    /// Further flags.
    pub flags: Vec<String>,
    /// A folder of data that outlives the server; a temporary one when absent.
    pub data: Option<PathBuf>,
}

/// A `prometheus` from the PATH. It stops when dropped.
pub struct Server {
    process: Daemon,
    dir: tempfile::TempDir,
    options: Options,
    port: u16,
}

impl Server {
    pub fn start() -> Self {
        Self::with(Options::default())
    }

    pub fn with(options: Options) -> Self {
        let (dir, port) = (tempfile::tempdir().unwrap(), free_port());
        std::fs::write(dir.path().join("prometheus.yml"), &options.config).unwrap();
        Self { process: launch(dir.path(), &options, port), dir, options, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn stop(&mut self) {
        self.process.stop();
    }

    /// Starts again on the same port and data.
    pub fn restart(&mut self) {
        self.stop();
        self.process = launch(self.dir.path(), &self.options, self.port);
    }

    /// Runs `work` while the server accepts connections and answers none.
    pub fn while_frozen<T>(&self, work: impl FnOnce() -> T) -> T {
        let _frozen = Frozen::process(self.pid());
        work()
    }

    /// Backfills `len` samples of each series that `record` draws, `interval` seconds apart and ending at `end`.
    ///
    /// Prometheus takes nothing an hour older than its newest sample, so `record` runs once for each slice of time.
    pub fn backfill(&self, end: i64, interval: i64, len: usize, record: impl Fn(&mut Tape)) {
        let mut tape = Tape::new(end - interval * (len as i64 - 1), interval);
        let slice = (3300 / interval) as usize;
        for first in (0..len).step_by(slice) {
            tape.steps = first..len.min(first + slice);
            record(&mut tape);
            self.post("write", tape.take());
        }
    }

    /// Backfills the last quarter of an hour at 15 s, and five minutes ahead so that it stays fresh.
    /// Step 60 is the present.
    pub fn backfill_present(&self, record: impl Fn(&mut Tape)) {
        self.backfill(jiff::Timestamp::now().as_second() + 300, 15, 81, record);
    }

    /// Removes every sample of the series that `selector` matches.
    pub fn delete(&self, selector: &str) {
        self.post(&format!("admin/tsdb/delete_series?match[]={selector}"), Vec::new());
    }

    /// The sum of the server's own counters whose lines start with `prefix`.
    pub fn own_metric(&self, prefix: &str) -> f64 {
        let page = http().get(format!("{}/metrics", self.url())).send().unwrap().text().unwrap();
        let lines = page.lines().filter(|line| line.starts_with(prefix));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// How many queries the server has answered.
    pub fn queries(&self) -> f64 {
        self.own_metric(r#"prometheus_http_requests_total{code="200",handler="/api/v1/query"#)
    }

    fn post(&self, path: &str, body: Vec<u8>) {
        let response = http().post(format!("{}/api/v1/{path}", self.url())).body(body).send().unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.text().unwrap());
    }
}

fn launch(dir: &Path, options: &Options, port: u16) -> Daemon {
    let data = options.data.as_deref().unwrap_or(Path::new("data"));
    let mut process = Daemon::start(
        Command::new("prometheus")
            .current_dir(dir)
            .args(["--config.file=prometheus.yml", "--storage.tsdb.retention.time=10y", "--web.enable-admin-api"])
            .args(["--web.enable-remote-write-receiver", "--enable-feature=native-histograms"])
            .arg(format!("--storage.tsdb.path={}", data.display()))
            .arg(format!("--web.listen-address=127.0.0.1:{port}"))
            .args(&options.flags),
    );
    process.wait_for_line("Server is ready to receive web requests");
    process
}

/// A client for a server on loopback, which needs neither compression nor certificates.
pub fn http() -> reqwest::blocking::Client {
    super::http::client().no_gzip().tls_certs_only([]).timeout(Duration::from_mins(4)).build().unwrap()
}
