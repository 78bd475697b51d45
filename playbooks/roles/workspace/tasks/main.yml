# Gives all nodes one workspace: the master's over NFS, a CIFS share, or one that is shared already.

- name: Create the workspace
  ansible.builtin.import_tasks: create.yml

- name: Share the workspace
  when: workspace_settings.sharing != 'existing'
  become: true
  vars:
    mount: "{{ cluster.mounts[inventory_hostname] }}"
  block:
    - name: Serve it from the master
      ansible.builtin.import_tasks: serve.yml
      delegate_to: "{{ master_name }}"
      run_once: true
      when: cluster.serves_nfs

    - name: Forget an earlier NFS mount
      ansible.builtin.lineinfile:
        path: /etc/fstab
        regexp: "{{ cluster.stale_fstab_lines[inventory_hostname] }}"
        state: absent

    - name: Mount it at boot
      ansible.builtin.lineinfile:
        path: /etc/fstab
        line: "{{ mount.fstab_line }}"
        regexp: "{{ mount.fstab_pattern }}"
        create: true
        mode: "0644"
      when: "'fstab_line' in mount"

    - name: Mount it
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: mounts.converge
        request:
          wanted: "{{ mount }}"
          previous: "{{ survey.workspace.previous }}"
          username: "{{ mount_username | string }}"
          password: "{{ mount_password | string }}"
          check: "{{ ansible_check_mode }}"
      register: mounted
      when: mount | length > 0 or survey.workspace.previous != ''
      changed_when: mounted.rc == 0 and (mounted.stdout | from_json).changed
      failed_when: false
      check_mode: false
      no_log: true

    # no_log hides the reason along with the password.
    - name: Tell why it did not mount
      ansible.builtin.fail:
        msg: "{{ mounted.stderr | default(mounted.msg) }}"
      when: mounted is not skipped and mounted.rc | default(1) != 0

    # Last, because a worker cannot unmount cleanly once its export is gone.
    - name: Stop exporting it
      delegate_to: "{{ master_name }}"
      run_once: true
      when: master_survey.workspace.was_exported and not cluster.serves_nfs
      block:
        - name: Leave only the other users' exports
          ansible.builtin.template:
            src: exports.j2
            dest: /etc/exports.d/distgl.exports
            mode: "0644"

        - name: Withdraw the exports
          ansible.builtin.command: exportfs -ra
          changed_when: false

        - name: Remove the list of exports
          ansible.builtin.file:
            path: /etc/exports.d/distgl.exports
            state: absent
          when: cluster.exports | length == 0

- name: Record how the workspace is shared
  become: true
  vars:
    is_existing: "{{ workspace_settings.sharing == 'existing' }}"
    record:
      version: 1
      settings: "{{ workspace_settings }}"
      mounted: >-
        {{ survey.workspace.previous if is_existing else cluster.mounts[inventory_hostname].path | default('') }}
      exported: >-
        {{ survey.workspace.previous_export if is_existing
           else cluster.export if cluster.serves_nfs and inventory_hostname == master_name else '' }}
  block:
    - name: Record the user's workspace
      ansible.builtin.copy:
        dest: "{{ user_records }}/workspace.json"
        content: "{{ record | to_nice_json }}\n"
        mode: "0644"

    - name: Record it as the cluster's
      ansible.builtin.copy:
        dest: "{{ state_folder }}/workspace.json"
        content: "{{ record | combine({'version': 2, 'user': survey.user}) | to_nice_json }}\n"
        mode: "0644"
      when: "'workspace.json' in recalled.leads"

- name: Leave a note in the workspace
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: notes.leave
    request:
      workspace: "{{ (survey if item == inventory_hostname else master_survey).workspace.path }}"
      writer: "{{ cluster.order.index(item) }}"
      token: "{{ cluster.token }}"
  loop: "{{ acts_for }}"
  delegate_to: "{{ item }}"
  register: note_left
  changed_when: note_left.rc == 0 and (note_left.stdout | from_json).changed

- name: Read the note of another node
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    ring: "{{ ([master_name] + cluster.selected) | unique | list }}"
    neighbour: "{{ ring[ring.index(item) - 1] }}"
    call: notes.take
    request:
      workspace: "{{ (survey if item == inventory_hostname else master_survey).workspace.path }}"
      writer: "{{ cluster.order.index(neighbour) }}"
      writer_name: "{{ neighbour }}"
      token: "{{ cluster.token }}"
  loop: "{{ acts_for }}"
  delegate_to: "{{ item }}"
  register: note_taken
  changed_when: note_taken.rc == 0 and (note_taken.stdout | from_json).changed
