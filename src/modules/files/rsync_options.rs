//! The `synchronize` arguments that become options of rsync.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RsyncOptions {
    /// Turns on `recursive`, `links`, `perms`, `times`, `owner` and `group`. Default: true.
    archive: Option<bool>,
    /// Copy the folders below, too.
    recursive: Option<bool>,
    /// Copy links as links.
    links: Option<bool>,
    /// Keep permissions.
    perms: Option<bool>,
    /// Keep modification times.
    times: Option<bool>,
    /// Keep owners, which needs root.
    owner: Option<bool>,
    /// Keep groups.
    group: Option<bool>,
    /// Compare files by content, not by time and size.
    checksum: bool,
    /// Compress on the way. Default: true.
    compress: Option<bool>,
    /// Copy what links point to.
    copy_links: bool,
    /// Put all new files in place together, at the end. Default: true.
    delay_updates: Option<bool>,
    /// Remove from `dest` what `src` does not have.
    delete: bool,
    /// Copy folders without their content.
    dirs: bool,
    /// Update only the files that `dest` has already.
    existing_only: bool,
    /// Keep a file whose transfer was cut short, to go on with it later.
    partial: bool,
    /// Folders whose equal files are hard-linked instead of copied.
    link_dest: Vec<String>,
    /// Seconds for which a transfer may stall. Default: no limit.
    rsync_timeout: u32,
    /// Further words for rsync.
    rsync_opts: Vec<String>,
}

impl RsyncOptions {
    pub fn words(&self) -> Vec<String> {
        let archive = self.archive.unwrap_or(true);
        let switches = [
            ("-F", true),
            ("--delay-updates", self.delay_updates.unwrap_or(true)),
            ("--compress", self.compress.unwrap_or(true)),
            ("--archive", archive),
            ("--delete-after", self.delete),
            ("--existing", self.existing_only),
            ("--checksum", self.checksum),
            ("--copy-links", self.copy_links),
            ("--dirs", self.dirs),
            ("--partial", self.partial),
            ("--hard-links", !self.link_dest.is_empty()),
        ];
        let mut words: Vec<_> =
            switches.iter().filter(|it| it.1).map(|it| it.0.to_owned()).collect();
        let parts = [
            ("recursive", self.recursive),
            ("links", self.links),
            ("perms", self.perms),
            ("times", self.times),
            ("owner", self.owner),
            ("group", self.group),
        ];
        for (name, _) in parts.iter().filter(|(_, wanted)| *wanted == Some(!archive)) {
            words.push(format!("--{}{name}", if archive { "no-" } else { "" }));
        }
        words.extend((self.rsync_timeout > 0).then(|| format!("--timeout={}", self.rsync_timeout)));
        words.extend(self.link_dest.iter().map(|folder| format!("--link-dest={folder}")));
        words.extend(self.rsync_opts.iter().filter(|word| !word.is_empty()).cloned());
        words
    }
}
