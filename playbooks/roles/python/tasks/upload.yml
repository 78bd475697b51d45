# The requirements file with its local packages. Only the user may read it, as it can hold a login.

- name: Make a file to pack the requirements in
  ansible.builtin.tempfile:
  delegate_to: localhost
  register: packing_file

- name: Send the requirements
  block:
    - name: Pack the requirements
      ansible.builtin.command:
        argv: [python3, -IS, "-"]
        stdin: "{{ node_program }}"
      vars:
        call: bundle.pack
        request:
          source: "{{ requirements_source }}"
          folder: "{{ '.' | realpath }}"
          archive: "{{ packing_file.path }}"
      delegate_to: localhost
      register: packed
      changed_when: packed.rc == 0 and (packed.stdout | from_json).changed

    - name: Create the pool of wheels
      ansible.builtin.file:
        path: "{{ venv.store }}/wheels"
        state: directory
        mode: "0755"

    - name: Copy the requirements to the master
      ansible.builtin.copy:
        src: "{{ packing_file.path }}"
        dest: "{{ venv.store }}/wheels/project-{{ (packed.stdout | from_json).project }}.tar"
        mode: "0600"
      diff: false
  always:
    - name: Remove the packed requirements
      ansible.builtin.file:
        path: "{{ packing_file.path }}"
        state: absent
      delegate_to: localhost
