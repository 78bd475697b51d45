# Retires the workers that `retired_nodes` lists.
- name: Remove nodes from the cluster
  hosts: >-
    {{ cluster_groups | select('in', groups) | list
       + retired_nodes | select('in', groups.all) | map('regex_replace', '^', '!') | list }}
  gather_facts: false
  any_errors_fatal: true
  become: false
  tags: always
  vars:
    distgl_command: remove
  roles:
    - cluster
    - state
    - retire
    - slurm
    - spark
    - people
    - { role: ssh, when: "'ssh' in cluster.parts" }
    # Last, as its record of the nodes lets a killed run be repeated.
    - { role: network, become: true }
  post_tasks:
    - name: Say what comes next
      ansible.builtin.debug:
        msg: >-
          The cluster has {{ cluster.order | length }} node(s) now. Keep {{ retired_nodes | join(' and ') }} out of the
          inventory, or the next setup adds it again, and partition your graphs for the new number.
      run_once: true
      when: not ansible_check_mode
