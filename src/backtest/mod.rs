//! Replaying a history through the advisor and its rivals.
