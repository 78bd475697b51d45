//! A cluster beside a real HDFS.

use crate::cluster::Cluster;
use crate::support::Outcome;

/// The home folder of the hosts' user, through each back end.
pub const HDFS: &str = "hdfs://10.77.0.254:8020/user/ubuntu";
pub const WEBHDFS: &str = "webhdfs://10.77.0.254:9870/user/ubuntu";
/// Tells the nodes where the client is.
pub const CLIENT: &str = "--env HADOOP_HOME=/opt/hadoop";

impl Cluster {
    pub fn with_hdfs(hosts: usize, wheels: &str) -> Self {
        Self::with_venv(hosts, &format!("{wheels} --hdfs"))
    }

    /// Runs a script in the hub, where `dfs` is Hadoop's own client and `$SHARE` is the workspace.
    #[track_caller]
    pub fn with_client(&self, script: &str) -> Outcome {
        let prelude = r#"export HADOOP_USER_NAME=ubuntu LC_ALL=C.UTF-8 SHARE=/run/lab/share
            dfs() { /run/lab/hadoop/bin/hdfs dfs "$@"; }"#;
        self.in_hub(&format!("{prelude}\n{script}")).success()
    }
}
