//! `spark=true`: real Spark, from its first setup to the teardown.

mod slow {
    use crate::site::{self, on_all};
    use crate::support::HUB;

    const APPLICATION: &str = "
import socket, subprocess, time
from pyspark import SparkContext
context = SparkContext()
while context._jsc.sc().getExecutorMemoryStatus().size() < 3:
    time.sleep(0.2)
tasks = context.parallelize(range(context.defaultParallelism), context.defaultParallelism).barrier()
print('ran on', sorted(set(tasks.mapPartitions(lambda _: [socket.gethostname()]).collect())))
print(subprocess.getoutput('ps axww'))";

    #[test]
    #[ignore = "needs the lab: run scripts/test --all"]
    fn spark_needs_its_secret_and_goes_with_the_teardown() {
        let lab = site::with_stand_ins(2);
        lab.control("offer-spark");
        let source = format!("deb [trusted=yes] http://{HUB}/apt-spark ./");
        on_all(&lab, 2, &format!("echo '{source}' >>/etc/apt/sources.list"));
        lab.install_on_each(&["default-jre-headless python3.9-venv libgomp1 openssh-client"; 2]);
        // Any Java and any Ansible leave these.
        let tidy = || on_all(&lab, 2, "rm -rf /tmp/hsperfdata_* ~ubuntu/.ansible");
        tidy();
        let before = lab.traces(2);
        lab.write_shared("app.py", APPLICATION);
        lab.write_shared("which.py", "import sys; print(sys.executable)");
        // PySpark cannot work with the venv's stand-in for numpy.
        let submit = |flags| {
            let python = "-c spark.pyspark.python=/usr/bin/python3";
            lab.in_hub(&format!("ssh host1 spark-submit {python} {flags} workspace/app.py"))
        };
        let secret = |host| {
            let settings = "/opt/distgl-spark/conf/spark-defaults.conf";
            lab.on(host, &format!("sed -n 's/.*secret //p' {settings}")).stdout.trim().to_owned()
        };

        lab.distgl("setup -e spark=true --check").success();
        let first = lab.distgl("setup -e spark=true -vvv --diff").success();
        let known = secret(1);
        assert_eq!((known.len(), &known), (64, &secret(2)));
        first.never_says(&known);
        lab.on(2, &format!("su nobody -s /bin/sh -c 'grep -rs {known} /opt/*/conf /etc'"))
            .failure();
        lab.distgl("setup").unchanged();
        lab.distgl("eject ejected").success();
        site::ansible_playbook(&lab, "-i hosts ejected/setup.yml").unchanged();
        lab.distgl("restart").success();
        submit("").success().says("ran on ['host1', 'host2']").never_says(&known);
        lab.in_hub("ssh host2 spark-submit workspace/which.py").says("venvs/dgl/bin/python");
        submit("-c spark.authenticate.secret=wrong").failure().says("Sasl").never_says("ran on");

        lab.distgl("remove 10.77.0.2").success();
        assert_ne!(secret(1), known);
        lab.distgl("teardown --yes").success();
        tidy();
        lab.assert_traces_are(2, &before);
    }
}
