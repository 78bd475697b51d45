- name: Measure the node for Slurm
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: slurm.inspect
    request: { name: "{{ inventory_hostname }}" }
  register: measured
  changed_when: measured.rc == 0 and (measured.stdout | from_json).changed
  check_mode: false

- name: List Slurm's nodes
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: slurm_plan.members
    request:
      order: "{{ cluster.order }}"
      addresses: "{{ cluster.order | map('extract', cluster.nodes, 'address') | list }}"
      inspected: >-
        {{ dict(cluster.selected | zip(cluster.selected | map('extract', hostvars, ['measured', 'stdout'])
                                       | map('from_json') | map(attribute='node'))) }}
      recorded: "{{ master_record.options.slurm.nodes | default({}) }}"
  register: enrolled
  changed_when: enrolled.rc == 0 and (enrolled.stdout | from_json).changed
  check_mode: false
  run_once: true

- name: Choose the munge key
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: munge.choose
    request: { renew: "{{ slurm_members.has_lost_node }}" }
  register: munge_key
  changed_when: munge_key.rc == 0 and (munge_key.stdout | from_json).changed
  check_mode: false
  delegate_to: "{{ master_name }}"
  run_once: true
  no_log: true

- name: Install the munge key
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: munge.install
    request:
      key: "{{ (munge_key.stdout | from_json).key }}"
      check: "{{ ansible_check_mode }}"
  register: keyed
  changed_when: keyed.rc == 0 and (keyed.stdout | from_json).changed
  check_mode: false
  no_log: true

- name: Configure Slurm
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: slurm.converge
    request:
      settings: "{{ lookup('template', 'slurm.conf.j2') }}"
      gres: "{{ lookup('template', 'gres.conf.j2') }}"
      is_master: "{{ inventory_hostname == master_name }}"
      has_gpus: "{{ slurm_members.nodes[inventory_hostname].gpus | length > 0 }}"
      check: "{{ ansible_check_mode }}"
  register: configured
  changed_when: configured.rc == 0 and (configured.stdout | from_json).changed
  check_mode: false

- name: Record Slurm's nodes
  ansible.builtin.copy:
    dest: "{{ state_folder }}/slurm.json"
    content: "{{ {'version': 1, 'settings': {'slurm': true}, 'nodes': slurm_members.nodes} | to_nice_json }}\n"
    mode: "0644"

- name: Warn about Slurm's nodes
  ansible.builtin.debug:
    msg: "WARNING: {{ said | join('\nWARNING: ') }}"
  vars:
    said: "{{ (measured.stdout | from_json).warnings + (slurm_members.warnings if inventory_hostname == master_name else []) }}"
  when: said | length > 0
