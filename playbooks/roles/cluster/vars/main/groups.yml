# The inventory's groups that hold the cluster's nodes. The first host, in this order, is the master.
# The last four are GiGL's and Dorylus's, and need no [master].
cluster_groups: [master, worker, compute, graph, storage, weight]
