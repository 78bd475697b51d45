- name: Undo the cluster's setup
  hosts: "{{ cluster_groups | select('in', groups) | list }}"
  gather_facts: false
  any_errors_fatal: true
  become: false
  vars:
    distgl_command: teardown
    has_work: "{{ ansible_play_hosts | map('extract', hostvars, 'foreseen') | select('changed') | list | length > 0 }}"
  roles:
    # For its variables; the tasks would plan a cluster.
    - { role: cluster, tags: never }
  tasks:
    - name: Tear down
      tags: always
      block:
        - name: Ask who logs in
          ansible.builtin.command: id -un
          register: logged_in
          changed_when: false
          check_mode: false

        - name: Find what setup left
          ansible.builtin.command:
            argv: "{{ node_python }}"
            stdin: "{{ node_program }}"
          vars:
            call: teardown.undo
            request: { user: "{{ logged_in.stdout }}", force: "{{ distgl_force | bool or ansible_check_mode }}", check: true }
          register: foreseen
          changed_when: foreseen.rc == 0 and (foreseen.stdout | from_json).changed
          check_mode: false
          become: true

        - name: List it
          ansible.builtin.debug:
            msg: >-
              {{ (foreseen.stdout | from_json).steps | default(['nothing to undo'], true)
                 + (foreseen.stdout | from_json).warnings | map('regex_replace', '^', 'WARNING: ') | list }}

        - name: Warn about the limit
          ansible.builtin.debug:
            msg: >-
              WARNING: the nodes outside the limit keep their setup{{ ', but lose their master' if master_name in ansible_play_hosts
              else '; unless `distgl remove` has retired these, the cluster still counts on them' }}
          run_once: true
          when: has_work and member_names | reject('in', ansible_play_hosts) | list | length > 0

    - name: Do it
      tags: always
      when: has_work and not ansible_check_mode
      block:
        - name: Ask
          ansible.builtin.pause:
            prompt: Workspace files, home folders, accounts and apt packages stay. Type yes to do the above
          register: asked
          run_once: true
          when: not distgl_yes | bool and has_terminal | default(true)

        - name: Stop unless the answer was yes
          ansible.builtin.fail:
            msg: Nothing was changed. Answer yes, or add --yes.
          run_once: true
          when: not distgl_yes | bool and asked.user_input | default('') | trim | lower not in ['y', 'yes']

        # A worker cannot unmount cleanly once its export is gone.
        - name: Undo the workers' setup
          ansible.builtin.command:
            argv: "{{ node_python }}"
            stdin: "{{ node_program }}"
          vars:
            call: teardown.undo
            request: { user: "{{ logged_in.stdout }}", force: "{{ distgl_force | bool }}", check: false }
          register: undone_on_worker
          changed_when: undone_on_worker.rc == 0 and (undone_on_worker.stdout | from_json).changed
          check_mode: false
          become: true
          when: inventory_hostname != master_name

        - name: Undo the master's setup
          ansible.builtin.command:
            argv: "{{ node_python }}"
            stdin: "{{ node_program }}"
          vars:
            call: teardown.undo
            request: { user: "{{ logged_in.stdout }}", force: "{{ distgl_force | bool }}", check: false }
          register: undone_on_master
          changed_when: undone_on_master.rc == 0 and (undone_on_master.stdout | from_json).changed
          check_mode: false
          become: true
          when: inventory_hostname == master_name

        - name: Warn about what stays
          ansible.builtin.debug:
            msg: "WARNING: {{ said | join('\nWARNING: ') }}"
          vars:
            undone: "{{ undone_on_master if inventory_hostname == master_name else undone_on_worker }}"
            said: "{{ (undone.stdout | from_json).warnings | reject('in', (foreseen.stdout | from_json).warnings) | list }}"
          when: said | length > 0
