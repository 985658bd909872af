//! Real servers for one test each, on ports and in folders of their own, stopped when they are dropped.

#![allow(dead_code, unused_imports, reason = "shared by several tests and benchmarks, each of which uses a part")]

mod aggregated;
mod control_plane;
pub mod http;
#[path = "../../../lab/service/load.rs"]
mod load;
mod process;
pub mod prometheus;
mod real_node;
mod simulated_node;
mod swarm;
mod tape;
mod watching;

pub use aggregated::{Gate, serve_api, serve_metrics_api};
pub use control_plane::{Api, ControlPlane, annotated, custom_kind, deployment, hpa, patched};
pub use load::{Load, request};
pub use process::{Daemon, Frozen, free_port, output_of, signal, wait_for, wait_until};
pub use real_node::RealNode;
pub use simulated_node::SimulatedNode;
pub use swarm::Swarm;
pub use watching::Watching;
