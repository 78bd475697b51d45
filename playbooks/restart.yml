- name: Restart the cluster
  hosts: "{{ cluster_groups | select('in', groups) | list }}"
  gather_facts: false
  any_errors_fatal: true
  become: false
  vars:
    distgl_command: restart
  roles:
    - { role: cluster, tags: always }
    - { role: apt, tags: always }
    - { role: state, tags: always }
    - { role: reboot, tags: system }
    # cloud-init may have rewritten /etc/hosts.
    - { role: network, tags: network, become: true, when: "'network' in cluster.parts" }
    - { role: workspace, tags: nfs, when: "'nfs' in cluster.parts" }
    - { role: spark, tags: always }
    - { role: slurm, tags: always }
