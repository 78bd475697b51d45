# A standalone Spark: its master on the master, and a worker on every node. The plan has applied the tags.

- name: Look after Spark
  ansible.builtin.include_tasks:
    file: converge.yml
    apply: { become: true }
  when: cluster.spark.action != '' or cluster.spark.awaited | length > 0
