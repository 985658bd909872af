//! What operators configure: the config file, and each workload's annotations or labels.

mod config;
mod workload;

pub use config::Config;
pub use workload::{ANNOTATION_PREFIX, Floor, Promise, WorkloadSettings};
