- name: Create the folder for distgl's records
  ansible.builtin.file:
    path: "{{ state_folder }}/users/{{ (survey if item == inventory_hostname else master_survey).user }}"
    state: directory
    mode: "0755"
  loop: "{{ acts_for }}"
  delegate_to: "{{ item }}"

- name: Note what the node was like before
  ansible.builtin.copy:
    dest: "{{ state_folder }}/originals.json"
    content: "{{ survey.originals | to_nice_json }}\n"
    mode: "0644"
  when: survey.originals | length > 0 and distgl_command in ['setup', 'update']
  diff: false
