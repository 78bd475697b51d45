# Keeps Slurm from starting a job on nodes that this run may reboot, upgrade or remount. The slurm role resumes them.

- name: Drain Slurm's nodes
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: slurm_queue.drain
    request:
      names: "{{ cluster.slurm.drained }}"
      command: "{{ distgl_command }}"
      force: "{{ distgl_force | bool }}"
  register: drained
  changed_when: drained.rc == 0 and (drained.stdout | from_json).changed
  check_mode: false
  become: true
  delegate_to: "{{ master_name }}"
  run_once: true

- name: Tell that the queue waits
  ansible.builtin.debug:
    msg: Slurm starts no job on {{ held_nodes | join(', ') }} until this run, or a later one, has succeeded.
  vars:
    held_nodes: "{{ (drained.stdout | from_json).drained }}"
  run_once: true
  when: held_nodes | length > 0
