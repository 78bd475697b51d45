//! The defaults that commands other than `setup` share with the playbooks.

/// The login user, when nothing else names one.
pub const USER: &str = "ubuntu";

/// `~` is the login user's home on each node.
pub const WORKSPACE: &str = "~/workspace";
pub const VIRTUALENV_PATH: &str = "~/venvs/dgl";

/// Where `setup` records what it chose, under `settings`. A record outranks a default above.
pub const WORKSPACE_RECORD: &str = "/var/lib/distgl/workspace.json";
pub const PYTHON_RECORD: &str = "/var/lib/distgl/python.json";
