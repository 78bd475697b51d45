//! `distgl rerun`: launches again with the words that a run's record holds.

use clap::{Args, Command, FromArgMatches, Subcommand};

use super::flags::Flags;
use super::repeat::Earlier;
use super::{Launch, Options, parse_label};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::secrets::MASK;
use crate::cli::nodes::{ClusterOptions, conclude};
use crate::jobs::runs::history::History;
use crate::jobs::runs::record::Run;
use crate::jobs::runs::view::shell_words;
use crate::nodes::Result;

#[derive(Args)]
pub struct Rerun {
    /// The run's number
    run: u32,
    /// A name for the new run [default: the old one's]
    #[arg(long, value_name = "TEXT", value_parser = parse_label)]
    label: Option<String>,
    /// Say what has changed, print every process, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Return as soon as the job has started
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Rerun {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let (pool, mut logins) = self.cluster.load()?;
        let finding = async {
            let run =
                History::reach(&pool, logins.clone()).await?.record(Some(self.run)).await?.run;
            Ok((self.launch_of(&run)?, run))
        };
        let found: Result<_> = tokio::select! {
            found = finding => found,
            () = crate::cli::interrupted() => return Ok(Exit::INTERRUPTED),
        };
        let (launch, run) = match found {
            Ok(found) => found,
            Err(refusal) => return Ok(conclude(Err(refusal))),
        };
        let is_listed = |name: &str| logins.iter().any(|login| login.name == name);
        let has_scheduler = words_of(&run).iter().any(|word| word.starts_with("--via="));
        // `partition` runs on one node, and makes a part for each.
        if !has_scheduler
            && !matches!(launch, Launch::Partition(_))
            && !self.cluster.is_limited()
            && run.nodes.iter().all(|it| is_listed(&it.name))
        {
            logins.retain(|login| run.nodes.iter().any(|node| node.name == login.name));
        }
        let earlier = Earlier { run, nodes: (pool, logins) };
        match launch {
            Launch::Dgl(options) => self.repeat(options, earlier).await,
            Launch::Dorylus(options) => self.repeat(options, earlier).await,
            Launch::Gigl(options) => self.repeat(options, earlier).await,
            Launch::Partition(options) => self.repeat(options, earlier).await,
            Launch::Pbg(options) => self.repeat(options, earlier).await,
            Launch::Torch(options) => self.repeat(options, earlier).await,
        }
    }

    fn launch_of(&self, run: &Run) -> std::result::Result<Launch, Diagnostic> {
        let (number, mut words) = (run.number, words_of(run).to_vec());
        let refuse = |why: &str| Diagnostic::new(format!("run {number} cannot be repeated: {why}"));
        if words.is_empty() {
            let hint =
                format!("launch it by hand; its command was `{}`", shell_words(&run.command));
            return Err(refuse("its record does not have the flags").hint(hint));
        }
        let flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
        let by_hand = format!("launch it by hand: distgl launch {}", shell_words(&words));
        if words.iter().any(|word| word.contains(MASK)) {
            return Err(refuse("it was given a secret, and no record holds one").hint(by_hand));
        }
        let variables = words[..flags]
            .iter()
            .filter_map(|it| it.strip_prefix("--env=").or(it.strip_prefix("--extra_envs=")));
        let unset =
            Vec::from_iter(variables.filter(|it| !it.contains('=') && std::env::var(it).is_err()));
        if !unset.is_empty() {
            return Err(refuse(&format!("no record holds the secret in {}", unset.join(", ")))
                .hint("set it in this environment, and it is copied from there"));
        }
        if let Some(label) = &self.label {
            let old = words[..flags].iter().position(|word| word.starts_with("--label="));
            words.splice(old.map_or(1..1, |old| old..old + 1), [format!("--label={label}")]);
        }
        Launch::parse(&words).map_err(|error| {
            let why = error.to_string();
            refuse(why.lines().next().unwrap_or_default().trim_start_matches("error: "))
                .hint(by_hand)
        })
    }

    async fn repeat<L: Flags>(
        self,
        mut options: Options<L>,
        earlier: Earlier,
    ) -> anyhow::Result<Exit> {
        options.typed.earlier = Some(earlier);
        (options.cluster, options.dry_run, options.detach) =
            (self.cluster, self.dry_run, self.detach);
        options.run().await
    }
}

fn words_of(run: &Run) -> &[String] {
    run.invocation.as_ref().map_or(&[], |invocation| &invocation.words)
}

impl Launch {
    /// From the words behind `distgl launch`.
    pub(super) fn parse(words: &[String]) -> std::result::Result<Self, clap::Error> {
        let command = Self::augment_subcommands(Command::new("launch")).no_binary_name(true);
        Self::from_arg_matches(&command.try_get_matches_from(words)?)
    }
}
