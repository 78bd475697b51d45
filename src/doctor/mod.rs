//! `distgl doctor`: examines every node, and says what keeps the cluster from training.
//!
//! Each check writes its finding on the nodes' charts. A node that fails one check still gets all
//! others that do not depend on it.

mod findings;
mod gpus;
mod network;
mod resources;
mod software;
mod trial;
mod visit;
mod workspace;

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

pub use findings::Report;
pub use trial::Trial;

use self::findings::Chart;
use self::visit::Visit;
use crate::base::sync::join_all;
use crate::nodes::holdings::HOLDINGS;
use crate::nodes::{Login, MOUNTS, STATE};
use crate::remote::{Pool, Script};
use crate::{report, script};

static VITALS: Script = script!("distgl_vitals", &HOLDINGS, &MOUNTS, &STATE);

pub struct Examination {
    pub graph: bool,
    pub train: bool,
    /// What `--venv` names. Nothing that `setup` recorded holds for it.
    pub venv: Option<String>,
    /// Such as ` -i hosts`, for the commands that fixes name.
    pub inventory_flags: String,
}

impl Examination {
    /// A distgl command on the same inventory, in backquotes.
    fn command(&self, name: &str, flags: &str) -> String {
        format!("`{}`", format!("distgl {name}{} {flags}", self.inventory_flags).trim_end())
    }
}

pub async fn examine(
    pool: &Pool,
    logins: Vec<Login>,
    examination: &Examination,
    trial: &Trial,
) -> Report {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let spinner = report::bars().add(spinner.with_message("examining the nodes"));
    spinner.enable_steady_tick(Duration::from_millis(100));

    let charts: Vec<_> = logins.iter().map(|login| Chart::new(&login.name)).collect();
    let is_alone = logins.len() == 1;
    let beginning =
        logins.iter().zip(&charts).map(|(login, chart)| Visit::begin(pool, login, chart));
    let visits: Vec<_> = join_all(beginning).await.into_iter().flatten().collect();

    resources::check(&visits, examination);
    let (listeners, (), framework, with_gpus) = tokio::join!(
        network::check(&visits, is_alone, examination),
        workspace::check(&visits, examination),
        software::check(&visits, examination),
        gpus::find(&visits),
    );
    gpus::check(&with_gpus, &framework, examination).await;
    if examination.train {
        spinner.set_message("measuring the bandwidth");
        network::measure(&listeners).await;
        spinner.set_message("training");
        if charts.iter().all(Chart::allows_training) {
            trial.run(pool, &visits, &framework, examination).await;
        }
    }
    drop(listeners);
    Report::new(charts, examination.train)
}
