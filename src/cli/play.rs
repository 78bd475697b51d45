//! `distgl play`, and the running of playbooks for the built-in commands.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use clap::Args;

use super::options::{self, HostOptions};
use super::{interrupted, listing};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::engine::{Run, RunOptions, Site};
use crate::playbook::{self, Intent, TagFilter};
use crate::report::{self, Reporter, ViewOptions};
use crate::vars::FactCache;

#[derive(Args)]
pub struct Play {
    /// The playbooks, in the order to run them
    #[arg(required = true, value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,
    #[command(flatten)]
    flags: PlayOptions,
    #[command(flatten)]
    hosts: HostOptions,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Running tasks")]
pub struct PlayOptions {
    /// Change nothing, and report what would change
    #[arg(short = 'C', long)]
    pub check: bool,
    /// Show how files change
    #[arg(short = 'D', long)]
    pub diff: bool,
    /// Run only tasks with one of these tags
    #[arg(short, long, value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Leave out tasks with one of these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    pub skip_tags: Vec<String>,
    /// Work on at most this many hosts at once [default: all]
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    pub forks: Option<u32>,
    /// Begin at the task of this name
    #[arg(long, value_name = "NAME")]
    pub start_at_task: Option<String>,
    /// Run notified handlers even on hosts that failed
    #[arg(long)]
    pub force_handlers: bool,
    /// Ask before each task
    #[arg(long)]
    pub step: bool,
    /// List the tasks, and run none
    #[arg(long)]
    pub list_tasks: bool,
    /// List each play's hosts, and run nothing
    #[arg(long)]
    pub list_hosts: bool,
    /// List the tags, and run nothing
    #[arg(long)]
    pub list_tags: bool,
    /// Check the playbooks, and run nothing
    #[arg(long)]
    pub syntax_check: bool,
    /// Refuse what is missing or wrong even in tasks that no host may reach
    #[arg(long)]
    pub strict: bool,
    /// Print one JSON object per event
    #[arg(long)]
    pub json: bool,
    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Forget the cached facts of the inventory's hosts
    #[arg(long, hide = true)]
    pub flush_cache: bool,
}

impl Play {
    pub async fn run(self, verbosity: u8) -> Result<Exit> {
        let site = self.hosts.load(folders_of(&self.playbooks)?)?;
        if !self.flags.only_lists()
            && let Some(cache) = FactCache::open(&site.config.fact_cache)?
        {
            if self.flags.flush_cache {
                let hosts = site.inventory().hosts().to_vec();
                hosts
                    .iter()
                    .map(|host| &**host)
                    .chain(["localhost"])
                    .for_each(|it| cache.forget(it));
            }
            site.store.use_cache(cache);
        }
        self.flags.run(Rc::new(site), &self.playbooks, verbosity).await
    }
}

/// Where these playbooks may have `group_vars`. Refuses one that does not exist.
pub fn folders_of(playbooks: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostic> {
    if let Some(missing) = playbooks.iter().find(|path| !path.exists()) {
        return Err(Diagnostic::new(format!("the playbook {} does not exist", missing.display())));
    }
    let folder = |path: &PathBuf| {
        let parent = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        parent.unwrap_or(Path::new(".")).to_owned()
    };
    Ok(playbooks.iter().map(folder).collect())
}

impl PlayOptions {
    /// Whether the flags ask for something that contacts no host.
    pub fn only_lists(&self) -> bool {
        self.list_tasks || self.list_hosts || self.list_tags || self.syntax_check
    }

    pub fn tag_filter(&self, site: &Site) -> TagFilter {
        let chosen = |flag: &[String], setting: &[String]| {
            [flag, setting].concat().iter().map(|tag| tag.trim().to_owned()).collect()
        };
        TagFilter {
            only: chosen(&self.tags, &site.config.run_tags),
            skip: chosen(&self.skip_tags, &site.config.skip_tags),
        }
    }

    fn read(
        &self,
        site: &Site,
        paths: &[PathBuf],
    ) -> Result<(Vec<Vec<playbook::Play>>, Vec<playbook::AnsibleNeed>), Diagnostic> {
        let parser = site.parser();
        let playbooks = paths.iter().map(|path| parser.playbook(path));
        let playbooks = playbooks.collect::<Result<Vec<_>, _>>()?;
        let intent = Intent {
            tags: self.tag_filter(site),
            limit: site.limit.clone(),
            may_pass_over: self.step || self.start_at_task.is_some(),
            will_run: !self.only_lists(),
            is_strict: self.strict,
        };
        let needs = parser.preflight(&Vec::from_iter(playbooks.iter().flatten()), &intent)?;
        Ok((playbooks, needs))
    }

    pub async fn run(&self, site: Rc<Site>, paths: &[PathBuf], verbosity: u8) -> Result<Exit> {
        let (playbooks, needs) = match self.read(&site, paths) {
            Ok(read) => read,
            Err(error) => {
                report::error(&error.into());
                return Ok(Exit::PARSE_ERROR);
            }
        };
        if self.only_lists() {
            return paths
                .iter()
                .zip(&playbooks)
                .try_for_each(|(path, plays)| listing::print(self, &site, path, plays))
                .map(|()| Exit::SUCCESS);
        }
        let config = &site.config;
        let reporter = Reporter::new(ViewOptions {
            verbosity,
            json: self.json,
            hide_ok: !config.display_ok_hosts,
            hide_skipped: !config.display_skipped_hosts,
            trace: self.trace.clone(),
        });
        let options = RunOptions {
            check: self.check,
            diff: self.diff || config.diff_always,
            verbosity,
            tags: self.tag_filter(&site),
            forks: self.forks.map(|forks| forks as usize).or(config.forks),
            start_at_task: self.start_at_task.clone(),
            force_handlers: self.force_handlers,
            step: self.step,
            show_custom_stats: config.show_custom_stats,
        };
        let run = Run::new(site, options::pool(!self.check)?, options, Rc::new(reporter));
        let plays: Vec<_> = playbooks.into_iter().flatten().collect();
        let running = async {
            run.prepare_ansible(&plays, &needs).await?;
            run.plays(&plays).await
        };
        let code = tokio::select! {
            biased;
            () = interrupted() => Exit::INTERRUPTED,
            ended = running => match ended {
                Ok(()) => run.exit_code(),
                Err(error) => {
                    report::error(&error.into());
                    Exit::ERROR
                }
            },
        };
        run.finish(code == Exit::INTERRUPTED);
        Ok(code)
    }
}
