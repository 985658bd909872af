//! A modelled service, and the policies that scale it.
