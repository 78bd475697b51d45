- name: Update the cluster
  hosts: "{{ cluster_groups | select('in', groups) | list }}"
  gather_facts: false
  # Also keeps every node on its old environment if one cannot build the new.
  any_errors_fatal: true
  become: false
  vars:
    distgl_command: update
  roles: [converge]
