# Leaves a proven venv of `cluster.environment` in each node's store.

- name: Resolve the packages
  ansible.builtin.import_tasks: resolve.yml
  when: inventory_hostname == master_name and cluster.environment.lock | length == 0

- name: Take the master's list of packages
  ansible.builtin.set_fact:
    resolved: "{{ hostvars[master_name].resolving | default({}) }}"

- name: Check the present environment
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: environment.inspect
    request:
      target: "{{ venv_request }}"
      check: "{{ ansible_check_mode }}"
  register: inspected
  when: lock | length > 0
  changed_when: inspected.rc == 0 and (inspected.stdout | from_json).changed
  check_mode: false

- name: Send the wheels to the workers
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: sending.send
    inboxes: >-
      {{ cluster.selected | reject('eq', master_name) | map('extract', hostvars, ['inspected', 'stdout'])
         | map('from_json') | map(attribute='inbox') | list }}
    request:
      store: "{{ master_survey.virtualenv.store }}"
      lock: "{{ lock }}"
      key: "{{ master_key }}"
      nodes: "{{ cluster.selected | reject('eq', master_name) | map('extract', cluster.nodes) | list }}"
      inboxes: "{{ inboxes }}"
      relay_text: "{{ lookup('file', 'relay.py') }}"
  delegate_to: "{{ master_name }}"
  run_once: true
  register: sent
  when: not ansible_check_mode and lock | length > 0 and inboxes | select | list | length > 0
  changed_when: sent.rc == 0 and (sent.stdout | from_json).changed

- name: Install the packages and take a training step
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: builder.build
    request:
      target: "{{ venv_request }}"
      sources: "{{ build_sources }}"
  register: built
  when: not ansible_check_mode and lock | length > 0 and found.ready == ''
  failed_when: built.rc != 0 and not may_fall_back
  changed_when: built.rc == 0 and (built.stdout | from_json).changed

- name: Compute on the cards
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: cards.prove
    request:
      venv: "{{ found.ready or (built.stdout | from_json).ready }}"
      wanted: "{{ lock.wanted }}"
      step: "{{ lookup('file', 'gpu_step.py') }}"
  register: computed
  when:
    - survey.gpus.cards | length > 0 and not ansible_check_mode
    - "'cuda' in lock.wanted | default({}) and not found.current and built.rc | default(0) == 0"
  failed_when: computed.rc != 0 and not may_fall_back
  changed_when: computed.rc == 0 and (computed.stdout | from_json).changed
