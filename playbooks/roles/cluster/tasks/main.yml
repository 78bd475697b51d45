# Looks at the nodes and plans the run. Stops the run on bad input, and changes nothing but to hold Slurm's queue.

- name: Recall what earlier runs chose
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: memory.recall
    request: { virtualenv_path: "{{ virtualenv_path | string }}" }
    remembered: { virtualenv_path: "" }
  register: recalled_here
  changed_when: recalled_here.rc == 0 and (recalled_here.stdout | from_json).changed
  check_mode: false

- name: Recall what the master knows
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: memory.recall
    request: { virtualenv_path: "{{ virtualenv_path | string }}" }
    remembered: { virtualenv_path: "" }
  delegate_to: "{{ master_name }}"
  run_once: true
  when: master_name not in ansible_play_hosts_all
  register: recalled_on_master
  changed_when: recalled_on_master.rc == 0 and (recalled_on_master.stdout | from_json).changed
  check_mode: false

- name: Recall what another user chose under distgl 0.1.0
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: memory.recall_closed
  become: true
  when: inventory_hostname == master_name and (recalled_here.stdout | from_json).is_closed
  register: recalled_as_root
  changed_when: recalled_as_root.rc == 0 and (recalled_as_root.stdout | from_json).changed
  check_mode: false

# The master's record counts. Where it lacks one, as after it was replaced, a worker's does.
- name: Adopt those choices as defaults
  ansible.builtin.set_fact:
    remembered: "{{ (records + [closed]) | map(attribute='settings') | reverse | list | combine }}"
    fitting: "{{ records | map(attribute='fitting') | select | list | combine }}"
    master_record: >-
      {{ records[0] | combine({'warnings': records | map(attribute='warnings') | flatten,
                               'options': records | map(attribute='options') | reverse | list | combine}) }}
  vars:
    closed: >-
      {{ hostvars[master_name].recalled_as_root.stdout | default('{"settings": {}}') | from_json }}
    records: >-
      {{ (([recalled_on_master] if 'stdout' in recalled_on_master else [])
          + member_names | select('in', ansible_play_hosts_all) | map('extract', hostvars, 'recalled_here') | list)
         | map(attribute='stdout') | map('from_json') | list }}
  run_once: true

- name: Take in the requirements file
  ansible.builtin.include_tasks: requirements.yml
  when: requirements is not none and distgl_command in ['setup', 'update']

- name: Survey the node
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: survey.survey
    request:
      name: "{{ inventory_hostname }}"
      inventory_address: "{{ ansible_host | default(inventory_hostname) | string }}"
      cluster_address: "{{ cluster_address | default('', true) | string }}"
      workspace: "{{ workspace | string }}"
      virtualenv_path: "{{ virtualenv_path | string }}"
      python_executable: "{{ package_settings.python_executable }}"
      with_gpus: "{{ distgl_command in ['setup', 'update'] and package_settings.cuda not in ['false', 'no', 'off'] }}"
      options: "{{ option_settings }}"
  register: surveyed
  changed_when: surveyed.rc == 0 and (surveyed.stdout | from_json).changed
  check_mode: false

# The master's record stands in for the rest, so a node that is down holds nothing up.
- name: Survey the master and unknown nodes outside the limit
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: survey.survey
    request:
      name: "{{ item }}"
      inventory_address: "{{ hostvars[item].ansible_host | default(item) | string }}"
      cluster_address: "{{ hostvars[item].cluster_address | default('', true) | string }}"
      workspace: "{{ master_record.settings.workspace | default(workspace) | string }}"
      virtualenv_path: "{{ master_record.settings.virtualenv_path | default(virtualenv_path) | string }}"
      python_executable: ""
      with_gpus: false
      options: "{{ option_settings }}"
  loop: >-
    {{ ([master_name] + member_names[1:] | reject('in', master_record.nodes) | list)
       | reject('in', ansible_play_hosts_all) | list }}
  delegate_to: "{{ item }}"
  run_once: true
  ignore_unreachable: true
  register: surveyed_outside
  changed_when: surveyed_outside.rc == 0 and (surveyed_outside.stdout | from_json).changed
  check_mode: false

- name: Plan the cluster
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: plan.plan
    request:
      run:
        command: "{{ distgl_command }}"
        tags: "{{ ansible_run_tags | list }}"
        skip_tags: "{{ ansible_skip_tags | list }}"
        selected: "{{ ansible_play_hosts_all }}"
        retired: "{{ retired_nodes }}"
        force: "{{ distgl_force | bool or ansible_check_mode }}"
        has_mount_username: "{{ mount_username is truthy }}"
        has_mount_password: "{{ mount_password is truthy }}"
      inventory: >-
        {{ member_names | zip(member_names | map('extract', hostvars) | map(attribute='ansible_host', default=''),
                              member_names | map('extract', hostvars) | map(attribute='cluster_address', default=''))
           | map('list') | list }}
      surveyed: >-
        {{ (ansible_play_hosts_all | map('extract', hostvars, 'surveyed') | list + surveyed_outside.results | default([]))
           | selectattr('stdout', 'defined') | map(attribute='stdout') | map('from_json') | list }}
      recalled: "{{ master_record }}"
      package_settings: "{{ package_settings }}"
      package_sources: "{{ package_sources }}"
      workspace_settings: "{{ workspace_settings }}"
      option_settings: "{{ option_settings }}"
  run_once: true
  register: planned
  changed_when: planned.rc == 0 and (planned.stdout | from_json).changed
  check_mode: false

- name: Keep the survey and the plan
  ansible.builtin.set_fact:
    recalled: "{{ recalled_here.stdout | from_json }}"
    survey: "{{ surveyed.stdout | from_json }}"
    cluster: "{{ planned.stdout | from_json }}"

- name: Refuse to go on
  ansible.builtin.fail:
    msg: "{{ cluster.problems | join('\n') }}"
  run_once: true
  when: cluster.problems | length > 0

- name: Warn about the plan
  ansible.builtin.debug:
    msg: "WARNING: {{ cluster.warnings | join('\nWARNING: ') }}"
  run_once: true
  when: cluster.warnings | length > 0

- name: Hold the queue
  ansible.builtin.include_tasks: drain.yml
  when: cluster.slurm.drained | length > 0 and not ansible_check_mode
