//! Trees of node and container types.
