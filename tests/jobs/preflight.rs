//! What is refused before anything starts, and what a job's processes are given.

use serde_json::json;

use crate::cluster::Cluster;
use crate::support::{Lab, WORKSPACE};

const DGL: &str = "dgl --part-config data/g.json";

/// The files of a partitioned graph, with nothing in them that DGL could read.
fn write_partitions(cluster: &Cluster, parts: usize) {
    let mut config = json!({"graph_name": "g", "num_parts": parts});
    for part in 0..parts {
        for key in ["part_graph", "node_feats", "edge_feats"] {
            let path = format!("part{part}/{key}.dgl");
            cluster.write_shared(&format!("data/{path}"), vec![0; 1 << 20]);
            config[format!("part-{part}")][key] = path.into();
        }
    }
    cluster.write_shared("data/g.json", config.to_string());
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_job_that_cannot_work_is_refused_and_nothing_starts() {
    let cluster = Cluster::new(2);
    let refused = |rest: &str| cluster.launch(&format!("{DGL} {rest}")).exits(1);
    refused("-- true").says("data/g.json is missing on host1");
    cluster.write_shared("data/g.json", "{");
    refused("-- true").says("data/g.json is not JSON");
    // dmlc/dgl#4517
    write_partitions(&cluster, 4);
    refused("-- true").says("has 4 partition(s), but the job has 2 machine(s)");
    write_partitions(&cluster, 2);
    refused("-- python absent.py").says(&format!("the script {WORKSPACE}/absent.py is missing"));
    refused("-- pyton show.py").says("the program `pyton` is not found");
    refused("-e virtualenv_path=/opt/none -- true").says("the venv /opt/none has no bin/python");
    refused("--workspace /opt/none -- true").says("the workspace /opt/none does not exist");
    refused("--env 1=2 -- true").says("--env");

    cluster.on(2, "mount -o remount,size=1m /dev/shm").success();
    refused("-- true").says("host2: /dev/shm has 1.00 MiB free").never_says("host1:");
    std::fs::remove_file(cluster.path("share/data/part1/node_feats.dgl")).unwrap();
    refused("-- true").says("host2: partition 1's file");
    assert!(!cluster.path("share/.distgl").exists());
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_workspace_that_is_not_shared_is_refused() {
    let lab = Lab::light(2);
    lab.distgl("launch torch -i inventory.ini -e workspace=/tmp -- true")
        .exits(1)
        .says("/tmp is not shared: what host1 writes there is not seen on host2");
    lab.on(1, "! ls -A /tmp | grep distgl").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_second_dgl_job_is_refused_and_a_torch_job_gets_other_ports() {
    let cluster = Cluster::new(2);
    write_partitions(&cluster, 2);
    cluster.launch(&format!("{DGL} --detach -- sleep 9999")).success();
    cluster
        .launch(&format!("{DGL} -- true"))
        .exits(1)
        .says("would collide")
        .says("run 1 of ubuntu");
    // dmlc/dgl#3159: the same for another user, who cannot stop the first one's job.
    let as_root = format!("{DGL} --ssh_username root --workspace {WORKSPACE} -- id -un");
    cluster.launch(&as_root).exits(1).says("run 1 of ubuntu");
    cluster.manage(&format!("stop 1 -e ansible_user=root -e workspace={WORKSPACE}")).exits(1);
    cluster.launch("torch -- printenv MASTER_PORT").success().says("29501");
    cluster.manage("stop 1").success();
    cluster.launch(&as_root).success().says("[host2 rank 1] root");
    cluster.assert_nothing_is_left();

    cluster.on(2, "touch /dev/shm/g_node_meta").success();
    cluster
        .launch(&format!("{DGL} -- true"))
        .exits(1)
        .says("/dev/shm/g_node_meta, which belongs to root");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_lingering_server_gets_a_grace_period_and_a_failing_one_fails_the_job() {
    let cluster = Cluster::new(1);
    write_partitions(&cluster, 1);
    let with_server = |flags: &str, then: &str| {
        cluster.launch(&format!("{DGL} {flags} -- 'test $DGL_ROLE = client || {{ {then}; }}'"))
    };
    with_server("--grace 1", "sleep 9999").success().says("server 0 was ended: it still ran 1 s");
    with_server("--grace 300", "sleep 1; echo saved").success().says("server 0] saved");
    with_server("--grace 300", "sleep 1; exit 5").exits(5);
    cluster.assert_nothing_is_left();
}

/// dmlc/dgl#3388
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_port_held_by_an_old_server_is_avoided_or_named() {
    let cluster = Cluster::new(2);
    write_partitions(&cluster, 2);
    let mut old = cluster.spawn_on(2, "su ubuntu -c 'python3 -um http.server -b 10.77.0.2 30050'");
    old.wait_for("Serving");
    cluster.launch(&format!("{DGL} -- python show.py")).success().says("'10.77.0.2 30051'");
    cluster.write_shared("ip.txt", "10.77.0.1\n10.77.0.2\n");
    cluster
        .launch(&format!("{DGL} -- python show.py --ip_config ip.txt"))
        .exits(1)
        .says("host2: port 30050 is held by process");
}

/// dmlc/dgl#2560
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn only_addresses_that_the_nodes_own_are_used() {
    let cluster = Cluster::new(2);
    write_partitions(&cluster, 2);
    let with_own_file = |content: &str| {
        cluster.write_shared("ip.txt", content);
        cluster.launch(&format!("{DGL} --ip_config ip.txt --dry-run -- true"))
    };
    with_own_file("10.77.0.1\n10.77.0.99\n")
        .exits(1)
        .says("line 2: no node owns the address 10.77.0.99");
    with_own_file("10.77.0.2 31000 \r\n10.77.0.1").success().says("[host2 server 0]");
    cluster
        .launch("torch -e cluster_address=10.77.0.99 -- true")
        .exits(1)
        .says("host1 does not own");

    // The controller's name for a node need not be an address of it, as behind NAT.
    cluster.write(
        "aliases",
        "[master]\n10.77.0.91 ansible_ssh_common_args='-o HostName=10.77.0.1'\n[worker]\nhost2\n",
    );
    cluster
        .distgl("launch torch -i aliases -- printenv MASTER_ADDR")
        .success()
        .says("rank 1] 10.77.0.1");

    cluster
        .on(2, "ip link add wan type veth peer name far; ip address add 203.0.113.5/32 dev wan; ip link set wan up")
        .success();
    cluster.launch("torch -- true").success().says("will listen on public addresses: 203.0.113.5");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_dry_run_shows_dgls_contract() {
    let cluster = Cluster::new(2);
    write_partitions(&cluster, 2);
    let flags = "--num_trainers 2 --num_servers 2 --num_samplers 1 --extra_envs A=b --dry-run";
    let output = cluster.launch(&format!("{DGL} {flags} -- true")).success().stdout;
    let expected = [
        (
            "[host2 server 3]",
            "DGL_ROLE=server DGL_SERVER_ID=3 DGL_NUM_CLIENT=8 DGL_NUM_SERVER=2 A=b",
        ),
        (
            "[host2 rank 2]",
            "DGL_ROLE=client RANK=2 LOCAL_RANK=0 WORLD_SIZE=4 MASTER_ADDR=10.77.0.1",
        ),
    ];
    for (label, variables) in expected {
        let block = output.split_once(label).unwrap().1.split("\n[").next().unwrap();
        for variable in variables.split(' ') {
            assert!(block.lines().any(|line| line.trim() == variable), "{variable} in {block}");
        }
    }
    assert!(!cluster.path("share/.distgl").exists());
}

/// dmlc/dgl#3160 and #7543
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_command_runs_as_typed_in_the_venv() {
    let cluster = Cluster::new(1);
    cluster
        .launch(r#"torch --procs-per-node 2 -- python show.py 'a b' '$(id)' "it's" '' -x é"#)
        .success()
        .says(r#"[host1 rank 1] arguments ["--local_rank=1", "a b", "$(id)", "it's", "", "-x", "\u00e9"]"#)
        .says(&format!("in {WORKSPACE} under /home/ubuntu/venvs/dgl"));
    cluster.launch("torch --pass-local-rank never -- python show.py").says("arguments []");
    cluster.launch("torch --pass-local-rank always -- echo a").says("] a --local_rank=0");

    write_partitions(&cluster, 1);
    cluster
        .launch(&format!(
            r#"{DGL} "cd data && python3 ../show.py --ip_config ip.txt --name 'a b'""#
        ))
        .success()
        .says(&format!(
            r#"["--local_rank=0", "--ip_config", "ip.txt", "--name", "a b"] in {WORKSPACE}/data"#
        ))
        .says("ip_config ['10.77.0.1 30050']");
    assert!(!cluster.path("share/data/ip.txt").exists());

    cluster.write_shared("own/sitecustomize.py", "print('own hook')");
    cluster.launch("torch --env PYTHONPATH=own -- python -c pass").success().says("own hook");
}
