//! What every other layer uses: values and their places, errors, secrets and exit codes.

pub mod diagnostic;
pub mod effects;
pub mod exit;
pub mod origin;
pub mod secrets;
pub mod sync;
pub mod value;
pub mod waiting;
