# Root only where the user cannot: in a home folder on NFS, root may not write.
- name: Create the workspace
  ansible.builtin.file:
    path: "{{ survey.workspace.real }}"
    state: directory
    owner: "{{ survey.uid | string }}"
    group: "{{ survey.gid | string }}"
    mode: "0755"
  become: "{{ survey.workspace.needs_root }}"
  when: not survey.workspace.exists
