//! `distgl doctor`: examines every node, and says what keeps the cluster from training.
//!
//! Each check writes its finding on the nodes' charts. A node that fails one check still gets all
//! others that do not depend on it.

mod findings;
mod network;
mod patient;
mod resources;
mod software;
mod trial;
mod workspace;

use std::time::Duration;

use futures_util::future::join_all;
use indicatif::{ProgressBar, ProgressFinish};

pub use findings::Report;
pub use trial::Trial;

use self::findings::Chart;
use self::patient::Patient;
use crate::jobs::members::Member;
use crate::jobs::scripts::SURVEY;
use crate::remote::{Pool, Script};
use crate::{report, script};

static VITALS: Script = script!("distgl_vitals", &SURVEY);
static LINKS: Script = script!("distgl_links", &SURVEY);

pub struct Settings {
    pub graph: bool,
    pub train: bool,
    /// Such as ` -i hosts`, for the commands that fixes name.
    pub inventory_flags: String,
}

impl Settings {
    /// A distgl command on the same inventory, in backquotes.
    fn command(&self, name: &str, flags: &str) -> String {
        format!("`{}`", format!("distgl {name}{} {flags}", self.inventory_flags).trim_end())
    }
}

pub async fn examine(
    pool: &Pool,
    members: Vec<Member>,
    settings: &Settings,
    trial: &Trial,
) -> Report {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let spinner = report::bars().add(spinner.with_message("examining the nodes"));
    spinner.enable_steady_tick(Duration::from_millis(100));

    let charts: Vec<_> = members.iter().map(|member| Chart::new(&member.name)).collect();
    let is_alone = members.len() == 1;
    let admitting = (members.into_iter().zip(&charts))
        .map(|(member, chart)| Patient::admit(pool, member, chart, is_alone));
    let patients: Vec<_> = join_all(admitting).await.into_iter().flatten().collect();

    resources::check(&patients, settings);
    let (listeners, (), framework) = tokio::join!(
        network::check(&patients, is_alone, settings),
        workspace::check(&patients, settings),
        software::check(&patients, settings),
    );
    if settings.train {
        spinner.set_message("measuring the bandwidth");
        network::measure(&listeners).await;
        spinner.set_message("training");
        if charts.iter().all(Chart::allows_training) {
            trial.run(pool, &patients, &framework, settings).await;
        }
    }
    drop(listeners);
    Report::new(charts, settings.train)
}
