//! Modules that run commands or wait for something.

mod words;

pub use words::split_words;
