- name: Set up the cluster
  hosts: "{{ cluster_groups | select('in', groups) | list }}"
  gather_facts: false
  # Also keeps every node on its old environment if one cannot build the new.
  any_errors_fatal: true
  become: false
  vars:
    distgl_command: setup
  roles:
    - converge
    - { role: tcp, tags: network }
  post_tasks:
    - name: Say what comes next
      ansible.builtin.debug:
        msg: "{{ lookup('template', 'next_steps.j2') }}"
      run_once: true
      when: not ansible_check_mode
      tags: always
