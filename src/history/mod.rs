//! Tables of past measurements.
