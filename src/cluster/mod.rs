//! Live orchestrators as sources of situations.
