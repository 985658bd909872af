//! The advisor joined to a case base: retrieve, advise, retain.
