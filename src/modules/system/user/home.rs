//! A user's home folder and SSH key.

use anyhow::{Result, ensure};

use super::User;
use super::account::parent_of;
use crate::map;
use crate::modules::support::options::Options;
use crate::modules::support::paths;
use crate::modules::system::keygen;
use crate::modules::{self, Attributes, Change, Plan, Probe};
use crate::remote::Command;

fn owned_by(user: &modules::User, mode: Option<u32>) -> Attributes {
    Attributes { owner: Some(user.uid.to_string()), group: Some(user.gid.to_string()), mode }
}

/// The mode that useradd gives a home.
fn home_mode(login_defs: &str) -> u32 {
    let setting = |name: &str| {
        let value = login_defs.lines().find_map(|line| line.trim_start().strip_prefix(name))?;
        u32::from_str_radix(value.trim(), 8).ok()
    };
    setting("HOME_MODE").unwrap_or(0o777 & !setting("UMASK").unwrap_or(0o022))
}

impl User {
    /// For an account whose home has gone, or has changed without `move_home`.
    pub(super) async fn make_home(
        &self,
        host: &Probe,
        user: &modules::User,
    ) -> Result<Vec<Change>> {
        if !self.creates_home() || host.status(&user.home, true).await?.is_some() {
            return Ok(Vec::new());
        }
        let skeleton = self.wanted.skeleton.as_deref().unwrap_or("/etc/skel");
        let (login_defs, model) =
            tokio::try_join!(host.read("/etc/login.defs"), host.status(skeleton, true))?;
        let mode = home_mode(&String::from_utf8_lossy(&login_defs.unwrap_or_default()));
        let path = user.home.clone();
        let parent = parent_of(&path).to_owned();
        let mut changes = vec![
            Change::MakeDirectory { path: parent, attributes: Attributes::default() },
            Change::MakeDirectory { path: path.clone(), attributes: Attributes::default() },
        ];
        if let Some(model) = model.filter(|model| model.is_directory()) {
            let copy = Command::tool(["cp", "-RPT", "--preserve=mode,timestamps", "--"]);
            let chown = Command::tool(["chown", "-RhP", &format!("{}:{}", user.uid, user.gid)]);
            changes.push(Change::Run(copy.args([&model.real_path, &path])));
            changes.push(Change::Run(chown.args(["--", &path])));
        }
        changes.push(Change::SetAttributes { path, attributes: owned_by(user, Some(mode)) });
        Ok(changes)
    }

    /// Adds the key's changes and return values to `plan`, which may be about to make the home.
    pub(super) async fn add_key<'a>(
        &'a self,
        host: &'a Probe,
        user: &modules::User,
        mut plan: Plan<'a>,
    ) -> Result<Plan<'a>> {
        let wanted = &self.wanted;
        let kind = wanted.ssh_key_type.as_deref().unwrap_or("rsa");
        let file = wanted.ssh_key_file.clone().unwrap_or_else(|| format!(".ssh/id_{kind}"));
        let private = paths::join(&user.home, &host.path(&file).await?);
        let (public, folder) = (format!("{private}.pub"), paths::parent(&private).to_owned());
        let (old_key, old_folder, home, node) = tokio::try_join!(
            host.status(&private, false),
            host.status(&folder, true),
            host.status(&user.home, true),
            host.read_text("/proc/sys/kernel/hostname"),
        )?;
        plan = plan.with(map! { "ssh_key_file" => &private });
        if old_key.is_some() && !wanted.force {
            return Ok(plan.with(describe_key(host, &private).await?.result));
        }
        ensure!(
            home.is_some() || self.creates_home() || !private.starts_with(&user.home),
            "User {} home directory does not exist",
            self.name
        );
        if old_folder.is_none() {
            let attributes = owned_by(user, Some(0o700));
            plan.push(Change::MakeDirectory { path: folder, attributes });
        }
        let usual_comment = format!("ansible-generated on {}", node.unwrap_or_default().trim());
        let generate = keygen::with_passphrase(wanted.ssh_key_passphrase.as_deref().unwrap_or(""))?
            .args(["-q", "-t", kind, "-f", &private])
            .option("-b", wanted.ssh_key_bits.filter(|bits| *bits > 0))
            .args(["-C", wanted.ssh_key_comment.as_ref().unwrap_or(&usual_comment)]);
        let pair = [private.clone(), public];
        plan.changes.extend(pair.clone().map(|path| Change::Remove { path }));
        plan.push(Change::Run(generate));
        let own = |path| Change::SetAttributes { path, attributes: owned_by(user, None) };
        plan.changes.extend(pair.map(own));
        Ok(plan.then(async move |_| describe_key(host, &private).await))
    }
}

async fn describe_key<'a>(host: &Probe, private: &str) -> Result<Plan<'a>> {
    let public = format!("{private}.pub");
    let (fingerprint, public) =
        tokio::join!(keygen::fingerprint(host, private), host.read_text(&public));
    Ok(Plan::new().with(map! {
        "ssh_fingerprint" => fingerprint.unwrap_or_else(|error| error.to_string()),
        "ssh_public_key" => public?.as_deref().map(str::trim),
    }))
}
