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
    call: head_start.finish
    request:
      resolving: "{{ resolve_request }}"
  register: resolving
  when: not ansible_check_mode
  failed_when: resolving.rc != 0 and not may_fall_back
  changed_when: resolving.rc == 0 and (resolving.stdout | from_json).changed
