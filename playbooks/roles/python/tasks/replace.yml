- name: Send the wheels to the workers
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: wheels.send
    inboxes: >-
      {{ cluster.selected | reject('eq', master_name) | map('extract', hostvars, ['inspected', 'stdout'])
         | map('from_json') | map(attribute='inbox') | list }}
    request:
      store: "{{ master_survey.virtualenv.store }}"
      lock: "{{ lock }}"
      key: "{{ master_key }}"
      nodes: "{{ cluster.selected | reject('eq', master_name) | map('extract', cluster.nodes) | list }}"
      inboxes: "{{ inboxes }}"
  delegate_to: "{{ master_name }}"
  run_once: true
  register: sent
  when: inboxes | select | list | length > 0
  changed_when: sent.rc == 0 and (sent.stdout | from_json).changed

- name: Install the packages and take a training step
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: builder.build
    request:
      target: "{{ venv_request }}"
      sources: "{{ package_sources }}"
  register: built
  when: found.ready == ''
  changed_when: built.rc == 0 and (built.stdout | from_json).changed

- name: Switch to the new environment
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: environment.switch
    request:
      path: "{{ venv.path }}"
      venv: "{{ found.ready or (built.stdout | from_json).ready }}"
  become: "{{ venv.needs_root }}"
  when: not found.current
  register: venv_switched
  changed_when: venv_switched.rc == 0 and (venv_switched.stdout | from_json).changed

- name: Remove the old environment
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: environment.tidy
    request:
      path: "{{ venv.path }}"
      store: "{{ venv.store }}"
      lock: "{{ lock }}"
  when: not found.current or found.untidy
  register: store_tidied
  changed_when: store_tidied.rc == 0 and (store_tidied.stdout | from_json).changed

- name: Warn about the packages
  ansible.builtin.debug:
    msg: "WARNING: {{ said | join('\nWARNING: ') }}"
  vars:
    said: >-
      {{ (([resolved, sent] if inventory_hostname == cluster.selected[0] else []) + [inspected, built])
         | selectattr('stdout', 'defined') | map(attribute='stdout') | map('from_json')
         | map(attribute='warnings') | flatten }}
  when: said | length > 0
