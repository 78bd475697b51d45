- name: Create the folder for distgl's records
  ansible.builtin.file:
    path: "{{ state_folder }}"
    state: directory
    mode: "0755"
  become: true
  loop: "{{ acts_for }}"
  delegate_to: "{{ item }}"
  when: cluster.parts | intersect(['network', 'nfs', 'python']) | length > 0
