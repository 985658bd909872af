//! Tests against a real Prometheus that holds generated series.

mod access;
mod commands;
mod declared;
mod fleet;
mod history;
mod presets;
pub mod proxy;
mod rounds;

use cbr::settings::WorkloadSettings;
use jiff::Timestamp;

use crate::lab::prometheus::{Server, Tape};

/// 2026-01-05, a Monday, at midnight: minute 0 of every history here.
const START: i64 = 1_767_571_200;

fn wait<T>(future: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    }
    RUNTIME.with(|runtime| runtime.block_on(future))
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 0.02 * expected, "{value} is not near {expected}");
}

fn settings(yaml: &str) -> WorkloadSettings {
    cbr::input::parse_document("settings", yaml).unwrap()
}

fn minute(minute: usize) -> Timestamp {
    Timestamp::from_second(START + 60 * minute as i64).unwrap()
}

fn fill(server: &Server, minutes: usize, record: impl Fn(&mut Tape)) {
    server.backfill(minute(minutes - 1).as_second(), 60, minutes, record);
}
