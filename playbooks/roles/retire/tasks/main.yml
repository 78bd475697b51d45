# What only `remove` does. The roles after it then bring the other nodes to the shorter list.

# First, because a worker cannot unmount cleanly once its export is gone.
- name: Undo the setup on the nodes that leave
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: teardown.undo
    request:
      user: "{{ master_record.nodes[item].user }}"
      force: "{{ distgl_force | bool }}"
      check: "{{ ansible_check_mode }}"
  register: cleared
  changed_when: cleared.rc == 0 and (cleared.stdout | from_json).changed
  check_mode: false
  loop: "{{ retired_nodes | select('in', groups.all) | list }}"
  delegate_to: "{{ item }}"
  become: true
  run_once: true
  ignore_unreachable: true

- name: Warn about the nodes that leave
  ansible.builtin.debug:
    msg: "WARNING: {{ said | join('\nWARNING: ') }}"
  vars:
    reached_nodes: "{{ cleared.results | default([]) | selectattr('stdout', 'defined') | list }}"
    missed: "{{ retired_nodes | reject('in', reached_nodes | map(attribute='item') | list) | join(',') }}"
    said: >-
      {{ reached_nodes | map(attribute='stdout') | map('from_json') | map(attribute='warnings') | flatten
         + ([missed ~ ' is down or not in the inventory, so it keeps its own setup; if it comes back, list it and run '
             ~ '`distgl teardown -l ' ~ missed ~ '`'] if missed else []) }}
  run_once: true
  when: said | length > 0

- name: Take them out of the workspace
  when: inventory_hostname == master_name
  vars:
    addresses: "{{ retired_nodes | map('extract', master_record.nodes, 'address') | list }}"
  block:
    - name: Remove their exports
      ansible.builtin.lineinfile:
        path: /etc/exports.d/distgl.exports
        regexp: " {{ item | regex_escape }}\\("
        state: absent
      loop: "{{ addresses }}"
      become: true

    - name: Apply the exports
      ansible.builtin.command: exportfs -ra
      become: true
      when: survey.workspace.was_exported
      changed_when: false

    - name: Remove them from ip_config.txt
      ansible.builtin.lineinfile:
        path: "{{ survey.workspace.path }}/ip_config.txt"
        line: "{{ item }}"
        state: absent
      loop: "{{ addresses }}"
