- name: Prepare distgl's records
  become: true
  when: cluster.keeps_records
  block:
    - name: Note what a teardown must put back
      ansible.builtin.import_tasks: originals.yml

    - name: Record the further apt packages
      ansible.builtin.copy:
        dest: "{{ state_folder }}/apt.json"
        content: "{{ {'version': 1, 'settings': {'extra_apt_packages': option_settings.extra_apt_packages}} | to_nice_json }}\n"
        mode: "0644"
      when:
        - "'system' in cluster.parts and distgl_command != 'restart'"
        - option_settings.extra_apt_packages | length > 0 or 'extra_apt_packages' in remembered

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
