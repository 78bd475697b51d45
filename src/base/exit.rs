//! How a command ended. The codes are Ansible's, and `launch` passes on a job's own.

use serde::{Deserialize, Serialize};

/// Of several outcomes, the greatest is the one to exit with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    /// The command could not do its work.
    pub const ERROR: Self = Self(1);
    /// A task, a command or a check failed on some host.
    pub const FAILED: Self = Self(2);
    pub const UNREACHABLE: Self = Self(4);
    /// Ansible gives a playbook that does not parse the code of an unreachable host.
    pub const PARSE_ERROR: Self = Self(4);
    pub const INTERRUPTED: Self = Self(99);
}
