//! Tests of the real binary that need nothing but Rust.

mod agents;
mod backtest;
mod cases;
mod cases_removal;
mod dashboard;
mod docs;
mod durability;
mod formats;
mod fuzzy;
mod guards;
mod learn;
mod manual;
mod parsers;
mod retrieve;
mod simulate;
mod simulated_fleet;
mod simulated_history;
mod steadiness;
mod store_support;
mod support;
mod terminal;
mod watch;
mod watch_stdin;
