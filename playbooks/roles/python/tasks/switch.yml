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
