- name: Create the folder for exports
  ansible.builtin.file:
    path: /etc/exports.d
    state: directory
    mode: "0755"

- name: Export the workspace to the workers
  ansible.builtin.template:
    src: exports.j2
    dest: /etc/exports.d/distgl.exports
    mode: "0644"

- name: Run the NFS server
  ansible.builtin.systemd:
    name: nfs-server
    state: started
    enabled: true
  when: not ansible_check_mode or 'nfs-kernel-server' in master_survey.installed

# On every run, as a handler would be lost with a killed one. It disturbs no client.
- name: Apply the exports
  ansible.builtin.command: exportfs -ra
  changed_when: false
