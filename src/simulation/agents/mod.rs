//! Threshold agents: one for each service of an application, each moving its HPA's CPU target.

mod application;
mod environment;
mod learning;
mod protocol;
mod trial;

pub use application::Application;
pub use environment::{Action, Environment, Observation, Rules, Transition};
pub use learning::ThresholdAgent;
pub use protocol::Session;
pub use trial::{Evaluation, Trial};
