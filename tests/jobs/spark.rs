//! `--via spark`, against a standalone Spark whose nodes share nothing. Only host1 has a login.

mod slow {
    use std::fs;

    use crate::cluster::Cluster;
    use crate::hdfs::WEBHDFS;
    use crate::support::{Lab, Outcome, Running, WORKSPACE, eventually, repository};

    const SETTINGS: &str = "mkdir /etc/spark
        printf 'spark.master spark://10.77.0.1:7077\\nspark.authenticate true\\nspark.authenticate.secret lab\\n' \
            >/etc/spark/spark-defaults.conf
        echo 'export JAVA_HOME=/opt/hadoop/java SPARK_HOME=/opt/spark SPARK_CONF_DIR=/etc/spark
            export SPARK_WORKER_DIR=/tmp/work SPARK_LOCAL_IP=10.77.0.${HOSTNAME#host} PATH=$PATH:/opt/spark/bin' \
            >/etc/profile.d/spark.sh";

    fn cluster_with_spark() -> Cluster {
        let lab = Lab::up("light 3 --hdfs --spark --venv dgl090+pbg");
        for host in 1..=3 {
            let class = match host {
                1 => "master.Master --host 10.77.0.1",
                _ => "worker.Worker --cores 2 --memory 1g spark://10.77.0.1:7077",
            };
            let daemon = format!(
                "setsid -f spark-class org.apache.spark.deploy.{class} &>spark.log </dev/null"
            );
            let login =
                if host == 1 { "su - ubuntu -c 'mkdir workspace'" } else { "rm -r ~ubuntu/.ssh" };
            lab.on(host, &format!("{SETTINGS}\n{login}; su - ubuntu -c '{daemon}'")).success();
        }
        lab.write("login", "host1\n");
        Cluster::in_lab(lab, 3)
    }

    fn start(cluster: &Cluster, arguments: &str) -> Running {
        let (kind, rest) = arguments.split_once(' ').unwrap();
        cluster.spawn(&format!("launch {kind} -i login --via spark --nodes 2 {rest}"))
    }

    fn in_workspace(cluster: &Cluster, script: &str) -> Outcome {
        let script = format!("cd {WORKSPACE}; . ~/venvs/dgl/bin/activate; {script}");
        cluster.in_hub(&format!("ssh host1 '{script}'")).success()
    }

    /// Apart from the ports of Spark's own daemons.
    #[track_caller]
    fn assert_nothing_is_left(cluster: &Cluster) {
        let starters =
            "! pgrep -f '[S]parkSubmit|[E]xecutorBackend|[ ]task spark|queue/[s]tart.py'";
        for host in 1..=3 {
            eventually("Spark has ended the application", || {
                cluster.on(host, &format!("{starters} || echo left")).stdout.is_empty()
            });
            let left = cluster.leftovers(host);
            assert!(left.lines().all(|line| line.contains(" 0A ")), "left on host{host}: {left}");
        }
        for host in 2..=3 {
            let files = format!("find {WORKSPACE} -type f ! -path '*/runs/*/code/*'");
            assert_eq!(cluster.on(host, &files).stdout, "");
        }
    }

    #[test]
    #[ignore = "needs the lab: run scripts/test --all"]
    fn a_crash_a_hang_or_a_lost_executor_fails_the_spark_job_and_leaves_nothing() {
        let cluster = cluster_with_spark();
        for name in ["stubborn.py", "steady.py"] {
            cluster.write(
                &format!("code/{name}"),
                fs::read(repository("tests/jobs/programs").join(name)).unwrap(),
            );
        }
        let stubborn = || {
            let mut job = start(&cluster, "torch --push code --stop-grace 1 -- python stubborn.py");
            job.wait_for("rank 0] settled");
            job.wait_for("rank 1] settled");
            job
        };

        let job = stubborn();
        cluster.distgl("stacks -i login").success().says("stubborn.py");
        cluster.distgl("top -i login").success().says("host2").says("host3");
        for host in 2..=3 {
            cluster.on(host, &format!("touch {WORKSPACE}/.distgl/runs/1/code/fail-1")).success();
        }
        job.wait().exits(1).says("RuntimeError: asked to fail");
        in_workspace(&cluster, "cat .distgl/runs/1/spark.log").says("Job aborted");
        assert_nothing_is_left(&cluster);

        let job = stubborn();
        cluster.on(3, "kill -9 $(pgrep -f '[E]xecutorBackend')").success();
        job.wait().exits(4).says("spark-submit exited with code 1");
        assert_nothing_is_left(&cluster);

        cluster.write("code/fail-1-1", "");
        let flags = "--push code --restarts 1 --timeout 20 --env API_TOKEN=okapi-0123";
        let job =
            start(&cluster, &format!("torch {flags} -- 'echo has $API_TOKEN; python steady.py'"));
        job.wait().exits(124).says("rank 1] attempt 2").says("has ********").never_says("okapi");
        in_workspace(&cluster, "cat .distgl/runs/3/spark.log").says("Job aborted");
        assert_nothing_is_left(&cluster);

        start(&cluster, "torch --spark=--master=nowhere -- true")
            .wait()
            .exits(1)
            .says("Master must");
        cluster.distgl("launch torch -i login --via spark --nodes 3 --detach -- true").success();
        cluster
            .distgl("jobs -i login")
            .says("run 5 waits: Spark has yet to give it executors on 3 nodes");
        cluster.distgl("stop -i login").success().says("stopped run 5");
        assert_nothing_is_left(&cluster);
    }

    #[test]
    #[ignore = "needs the lab: run scripts/test --all"]
    fn pytorch_biggraph_trains_from_and_to_hdfs_and_resumes_after_a_kill() {
        let cluster = cluster_with_spark();
        let example =
            |name: &str| fs::read_to_string(repository("examples/pbg").join(name)).unwrap();
        let on_hdfs = example("config.py")
            .replace("\"model", &format!("\"{WEBHDFS}/model"))
            .replace("\"graph/", &format!("\"{WEBHDFS}/graph/"));
        cluster.write("files/on_hdfs.py", on_hdfs);
        for name in ["config.py", "generate.py"] {
            cluster.write(&format!("files/pbg/{name}"), example(name));
        }
        cluster.distgl("push -i login files").success();
        in_workspace(&cluster, "python pbg/generate.py; /opt/hadoop/bin/hdfs dfs -put graph .");

        let mut job = start(&cluster, "pbg --config on_hdfs.py");
        job.wait_for("Starting epoch 2 /");
        cluster.kill_process(3, "DISTGL_RUN=1");
        job.wait().failure().says("run 1 failed");
        assert_nothing_is_left(&cluster);

        let outcome = cluster.distgl("rerun -i login 1").success().never_says("Starting epoch 1 /");
        for rank in ["rank 0]", "rank 1]"] {
            let trained = |line: &str| line.contains(rank) && line.contains("Processed");
            assert!(outcome.stdout.lines().any(trained), "{rank} trained nothing\n{outcome}");
        }
        assert_nothing_is_left(&cluster);
        let evaluation = "torchbiggraph_eval pbg/config.py -p edge_paths=graph/test";
        let output =
            in_workspace(&cluster, &format!("/opt/hadoop/bin/hdfs dfs -get model .; {evaluation}"))
                .output();
        let rank: f64 = output
            .rsplit_once("mrr:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap();
        println!("mean reciprocal rank: {rank}");
        assert!(rank > 0.4, "{rank}");
    }
}
