//! The variables that a job gets from its environment.

use crate::site::{Site, VENVS};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn each_kind_of_environment_is_activated_as_its_own_tool_would() {
    let site = Site::new(1);
    let launch = |flags: &str, command: &str| {
        site.distgl(&format!("launch torch -i inventory.ini {flags} -- {command}"))
    };
    let script = r#"
        mkdir -p /opt/envs/geo/{bin,tools,conda-meta,etc/conda/activate.d,etc/conda/env_vars.d}
        cd /opt/envs/geo; ln -s /usr/bin/python3 bin/python; ln -s /usr/bin/env tools/show
        echo '{"env_vars": {"OF_USER": "a b"}}' >conda-meta/state
        echo '{"OF_PACKAGE": "1", "OF_USER": "hidden"}' >etc/conda/env_vars.d/p.json
        echo 'echo hello; export DATA=$CONDA_PREFIX/share PATH=$CONDA_PREFIX/tools:$PATH' >etc/conda/activate.d/p.sh
        python3 -m venv --without-pip /opt/plain
        echo 'export ADDED=yes GIVEN=script; echo read >>/tmp/readings' >>/opt/plain/bin/activate
        cp -a /opt/plain /opt/moved"#;
    site.on(1, script).success();
    launch("--venv /opt/envs/geo", "show")
        .success()
        .says("] DATA=/opt/envs/geo/share")
        .says("] OF_USER=a b")
        .says("] OF_PACKAGE=1")
        .says("] CONDA_DEFAULT_ENV=geo")
        .never_says("VIRTUAL_ENV");
    launch("--venv /opt/plain --env GIVEN=flag", "env").says("] ADDED=yes").says("] GIVEN=flag");
    assert_eq!(site.on(1, "cat /tmp/readings").stdout, "read\n");
    launch("-e virtualenv_path=/opt/moved", "which python").says("] /opt/moved/bin/python");
    site.on(1, "echo 'echo no licence >&2; exit 3' >>/opt/plain/bin/activate").success();
    launch("--venv /opt/plain", "true").exits(1).says("/opt/plain/bin/activate: no licence");
    launch("--venv absent", "true").exits(1).says("venvs/absent has no bin/python");

    // A CUDA build of DGL needs NVIDIA's libraries, and nothing of the login's own venv may show through.
    site.publish("simple", "dgl 2.4.0+cu124");
    site.in_hub(
        "mkdir -p nvidia/cublas/lib; touch nvidia/cublas/lib/libcublas.so.12
        python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], \"a\").write(sys.argv[2])' \
        ../www/simple/dgl/dgl-2.4.0* nvidia/cublas/lib/libcublas.so.12",
    )
    .success();
    site.sync("dgl==2.4.0+cu124").success();
    let login = format!("export VIRTUAL_ENV={VENVS}/dgl PATH={VENVS}/dgl/bin:$PATH");
    site.on(1, &format!("sed -i '1i {login}' /home/ubuntu/.bashrc")).success();
    launch("--venv gnn --env LD_LIBRARY_PATH=/mine", "env")
        .success()
        .says("/site-packages/nvidia/cublas/lib:/mine")
        .never_says("venvs/dgl");
}
