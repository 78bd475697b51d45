//! What distgl takes from older Ansible releases, and the older Pythons that it runs under.

#[path = "../support/mod.rs"]
mod support;

mod ansible;
mod pythons;
