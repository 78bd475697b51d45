# The steps of both setup and update. Each converges, so new versions and a lost mount need no others.
dependencies:
  - { role: cluster, tags: always }
  - { role: apt, tags: always }
  - { role: state, tags: always }
  - { role: system, tags: system }
  - { role: reboot, tags: system }
  - { role: network, tags: network, become: true }
  - { role: ssh, tags: ssh }
  - { role: workspace, tags: nfs }
  - { role: python, tags: [python, dgl] }
  - role: dgl
    tags: dgl
    when: inventory_hostname == cluster.selected[0] and framework == 'dgl'
  - { role: people, tags: always }
  - { role: spark, tags: always }
  - { role: slurm, tags: always }
  - { role: handover, tags: always }
