# The files that DGL's own tools expect in the workspace. Runs on one node.

- name: Create the workspace
  ansible.builtin.import_role:
    name: workspace
    tasks_from: create.yml
  when: "'nfs' not in cluster.parts"

- name: Write ip_config.txt
  ansible.builtin.template:
    src: ip_config.txt.j2
    dest: "{{ survey.workspace.path }}/ip_config.txt"
    mode: "{{ omit if workspace_settings.sharing == 'cifs' else 'u+rw' }}"

- name: Write the launch.py of this DGL
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: workspace.place_launcher
    request:
      workspace: "{{ survey.workspace.path }}"
      dgl_version: "{{ dgl_version | string }}"
      url: "{{ '' if wheelhouse else dgl_launch_script_url }}"
      text: >-
        {{ lookup('file', wheelhouse ~ '/launch-' ~ dgl_version ~ '.py', errors='ignore', rstrip=false) or ''
           if wheelhouse else '' }}
      check: "{{ ansible_check_mode }}"
  register: launcher
  when: dgl_launch_script_url | default('', true) != ''
  changed_when: launcher.rc == 0 and (launcher.stdout | from_json).changed
  check_mode: false

- name: Look for partitions that this DGL cannot load
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: workspace.check_partitions
    request:
      workspace: "{{ survey.workspace.path }}"
      dgl_version: "{{ dgl_version | string }}"
  register: partitions
  when: remembered.dgl_version | default(dgl_version) | string != dgl_version | string
  changed_when: partitions.rc == 0 and (partitions.stdout | from_json).changed
  check_mode: false

- name: Warn about the workspace
  ansible.builtin.debug:
    msg: "WARNING: {{ said | join('\nWARNING: ') }}"
  vars:
    said: >-
      {{ [launcher, partitions] | selectattr('stdout', 'defined') | map(attribute='stdout')
         | map('from_json') | map(attribute='warnings') | flatten }}
  when: said | length > 0
