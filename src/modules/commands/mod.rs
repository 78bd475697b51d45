//! Modules that run commands or wait for something.

pub mod command;
pub mod make;
pub mod ping;
pub mod raw;
pub mod reboot;
pub mod script;
pub mod shell;
pub mod wait_for;
pub mod wait_for_connection;

mod conditions;
mod reconnecting;
mod running;
