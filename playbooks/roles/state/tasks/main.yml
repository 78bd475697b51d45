- name: Prepare distgl's records
  become: true
  when: cluster.parts | intersect(['network', 'nfs', 'python', 'slurm']) | length > 0
  block:
    - name: Create the folder for distgl's records
      ansible.builtin.file:
        path: "{{ state_folder }}/users/{{ (survey if item == inventory_hostname else master_survey).user }}"
        state: directory
        mode: "0755"
      loop: "{{ acts_for }}"
      delegate_to: "{{ item }}"

    - name: Give the records of distgl 0.1.0 to their user
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: migration.migrate
        request:
          user: "{{ (survey if item == inventory_hostname else master_survey).user }}"
          check: "{{ ansible_check_mode }}"
      loop: "{{ acts_for }}"
      delegate_to: "{{ item }}"
      when: (recalled if item == inventory_hostname else master_record).is_old
      register: migrated
      changed_when: migrated.rc == 0 and (migrated.stdout | from_json).changed
      check_mode: false
