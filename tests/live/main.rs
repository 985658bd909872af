//! Tests against real servers. `.ci/run` installs them; a missing server fails the test.

mod apply;
mod deploy;
mod hpa_patch;
mod kubernetes;
mod lab;
mod prometheus;
#[path = "../cli/support.rs"]
mod support;
mod swarm;
