//! Tests of `cbr watch --source stdin`.
