- name: Wait until Slurm's nodes take jobs
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: slurm_queue.resume
    request:
      names: "{{ cluster.slurm.names }}"
      check: "{{ ansible_check_mode }}"
  register: resumed
  changed_when: resumed.rc == 0 and (resumed.stdout | from_json).changed
  check_mode: false
  become: true
  delegate_to: "{{ master_name }}"
  run_once: true

- name: Warn about the queue
  ansible.builtin.debug:
    msg: "WARNING: {{ (resumed.stdout | from_json).warnings | join('\nWARNING: ') }}"
  run_once: true
  when: (resumed.stdout | from_json).warnings | length > 0
