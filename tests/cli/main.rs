//! Tests of the real binary that need nothing but Rust.

mod advice;
mod agents;
mod backtest;
mod cases;
mod dashboard;
mod docs;
mod durability;
mod fuzzy;
mod learn;
mod retrieve;
mod simulate;
mod simulated_history;
mod support;
mod terminal;
mod watch;
mod watch_stdin;
