//! A replica advisor that explains each answer by precedent.
//!
//! Sources turn files, clusters and simulations into a [`situation::Situation`]. The pure
//! [`advisor`] turns that into an [`advice::Advice`], from the [`case`]s that [`similarity`]
//! ranks or else from the [`fuzzy`] controller. Imports point inward, in the order of
//! `docs/architecture.md`.

pub mod advice;
pub mod advisor;
pub mod advisory;
pub mod backtest;
pub mod case;
pub mod cli;
pub mod cluster;
pub mod dashboard;
pub mod fuzzy;
pub mod history;
pub mod input;
pub mod prometheus;
pub mod report;
pub mod scan;
pub mod settings;
pub mod similarity;
pub mod simulation;
pub mod situation;
pub mod store;
pub mod taxonomy;
#[cfg(test)]
mod testing;
pub mod text;
pub mod units;
pub mod watch;
