//! The defaults that commands other than `setup` share with the playbooks.

/// The login user, when nothing else names one.
pub const USER: &str = "ubuntu";

#[cfg(test)]
mod tests {
    #[test]
    fn the_playbooks_have_the_same_login_user() {
        let defaults = include_str!("../../playbooks/roles/cluster/defaults/main.yml");
        assert!(defaults.contains(&format!("\nansible_user: {}\n", super::USER)));
    }
}
