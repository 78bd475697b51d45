- name: Create the store for environments
  ansible.builtin.file:
    path: "{{ survey.virtualenv.store }}"
    state: directory
    owner: "{{ survey.uid | string }}"
    group: "{{ survey.gid | string }}"
    mode: "0755"
  become: "{{ survey.virtualenv.needs_root }}"
