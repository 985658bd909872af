//! Tests against real servers. `.ci/run` installs them; a missing server fails the test.

mod apply;
mod dashboard;
mod deploy;
mod hpa_patch;
mod kubernetes;
mod lab;
mod prometheus;
#[path = "../cli/simulated_fleet.rs"]
mod simulated_fleet;
mod store;
#[path = "../cli/store_support.rs"]
mod store_support;
#[path = "../cli/support.rs"]
mod support;
mod swarm;
#[path = "../cli/terminal.rs"]
mod terminal;
