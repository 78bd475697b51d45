# The file's digest, and the versions of PyTorch and DGL that it pins, take the place of the remembered ones.

- name: Read the requirements file
  ansible.builtin.command:
    argv: [python3, -IS, "-"]
    stdin: "{{ node_program }}"
  vars:
    call: bundle.pack
    request: { source: "{{ requirements_source }}", folder: "{{ '.' | realpath }}", archive: "" }
  delegate_to: localhost
  run_once: true
  when: requirements != ''
  register: described
  changed_when: described.rc == 0 and (described.stdout | from_json).changed
  check_mode: false

- name: Adopt what it asks for
  ansible.builtin.set_fact:
    remembered: "{{ remembered | default({}) | combine(bundled.pins, {'project': bundled.project}) }}"
  vars:
    bundled: "{{ described.stdout | default('{\"pins\": {}, \"project\": \"\"}') | from_json }}"

- name: Warn about the requirements file
  ansible.builtin.debug:
    msg: "WARNING: {{ (described.stdout | from_json).warnings | join('\nWARNING: ') }}"
  run_once: true
  when: requirements != '' and (described.stdout | from_json).warnings | length > 0
