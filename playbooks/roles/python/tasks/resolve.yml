# On the master alone, so that each wheel is downloaded once and all nodes get the same ones.

- name: Upload the wheelhouse
  ansible.builtin.copy:
    src: "{{ wheelhouse }}/"
    dest: "{{ uploaded }}/"
    mode: "0644"
    directory_mode: "0755"
  when: wheelhouse | default('', true) != '' and not ansible_check_mode
  diff: false

- name: Upload the requirements
  ansible.builtin.include_tasks: upload.yml
  when: requirements | default('', true) != '' and not ansible_check_mode

- name: Resolve and download the packages
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: wheels.resolve
    request:
      store: "{{ venv.store }}"
      python: "{{ own_python }}"
      # If one node needs uv's Python, all take it.
      brings_python: >-
        {{ cluster.selected | map('extract', hostvars) | map(attribute='apt_lacks', default=[]) | flatten | length > 0 }}
      machine: "{{ cluster.environment.machine }}"
      wanted: "{{ cluster.environment.wanted }}"
      sources: "{{ build_sources }}"
      constraints: "{{ cluster.environment.constraints }}"
      wheelhouse: "{{ uploaded if wheelhouse else '' }}"
      workspace: "{{ survey.workspace.path }}"
      upgrade: false
  register: resolving
  when: not ansible_check_mode
  failed_when: resolving.rc != 0 and not may_fall_back
  changed_when: resolving.rc == 0 and (resolving.stdout | from_json).changed
