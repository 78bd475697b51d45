# Called just before apt's long steps. A wheelhouse and a project are uploaded only later.

- name: Give the master a head start
  when:
    - inventory_hostname == master_name and 'python' in cluster.parts and not ansible_check_mode
    - cluster.environment.lock | length == 0 and 'project' not in cluster.environment.wanted and not wheelhouse
  become: false
  block:
    - name: Note what a teardown must put back
      ansible.builtin.import_role:
        name: state
        tasks_from: originals
      become: true

    - name: Create the store
      ansible.builtin.import_tasks: store.yml

    - name: Begin to download the packages
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: head_start.begin
        request:
          resolving: "{{ resolve_request }}"
      register: begun
      changed_when: begun.rc == 0 and (begun.stdout | from_json).changed
