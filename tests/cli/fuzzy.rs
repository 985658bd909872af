//! Tests of fuzzy.
