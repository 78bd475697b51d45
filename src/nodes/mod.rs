//! The cluster's nodes, as all commands see them.

pub mod groups;
