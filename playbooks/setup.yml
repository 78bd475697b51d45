- name: Set up the cluster
  hosts: "{{ ['master', 'worker', 'compute', 'graph', 'storage', 'weight'] | select('in', groups) | list }}"
  gather_facts: false
  # Also keeps every node on its old environment if one cannot build the new.
  any_errors_fatal: true
  become: false
  vars:
    distgl_command: setup
  roles:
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
  post_tasks:
    - name: Say what comes next
      ansible.builtin.debug:
        msg: "{{ lookup('template', 'next_steps.j2') }}"
      run_once: true
      when: not ansible_check_mode
      tags: always
