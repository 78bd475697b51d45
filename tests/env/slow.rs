//! With the real packages, which are 4 GB.

use std::fs;
use std::time::{Duration, Instant};

use crate::site::{Site, VENVS};
use crate::support::repository;

const PATIENCE: Duration = Duration::from_secs(1800);

#[test]
#[ignore = "needs the lab: run scripts/test --all"]
fn the_pyg_example_trains_beside_dgls_venv() {
    let site = Site::with(2, "--python 3.12 --wheels pyg --wheels tools --venv dgl090");
    (1..=2).for_each(|host| _ = site.on(host, &format!("chown ubuntu {VENVS}")).success());
    let run = |arguments: &str| {
        let started = Instant::now();
        let outcome = site.spawn(arguments).wait_up_to(PATIENCE).success();
        println!("{}distgl {arguments}: {:.1?}", outcome.output(), started.elapsed());
        outcome
    };
    let example = |name: &str| fs::read_to_string(repository("examples/pyg").join(name)).unwrap();
    site.write("requirements.txt", example("requirements.txt"));
    site.write_shared("train.py", example("train.py"));
    run("env sync pyg -i hosts -r requirements.txt --python 3.12").says("Python 3.12");

    let trained = run("launch torch -i hosts --venv pyg -- python train.py").stdout;
    let losses = trained.lines().filter_map(|line| line.split_once(" loss ")?.1.parse().ok());
    let losses: Vec<f64> = losses.collect();
    assert!(losses.len() == 5 && losses[4] < losses[0] / 2.0, "{losses:?}");
    assert_eq!(trained.matches("holds the same weights").count(), 2);

    site.write("requirements.txt", example("requirements.txt") + "wheel\n");
    run("env sync pyg -i hosts -r requirements.txt").says("+ wheel").says("installing 2 of");
    run("exec -i hosts --venv pyg -- python -c 'import ssl, torch_geometric'");
    run("launch torch -i hosts -- python -c 'import dgl; print(dgl.__version__)'").says("] 0.9.0");
}
