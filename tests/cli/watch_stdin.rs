//! Tests of watch_stdin.
