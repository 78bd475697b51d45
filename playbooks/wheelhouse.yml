- name: Download the nodes' packages
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    # For its defaults; the tasks would survey a cluster.
    - { role: cluster, tags: never }
  tasks:
    - name: Take in the requirements file
      ansible.builtin.include_tasks: roles/cluster/tasks/requirements.yml
      when: requirements is not none

    - name: Download wheels for the nodes' Python
      ansible.builtin.command:
        argv: [python3, "-"]
        stdin: "{{ node_program }}"
      vars:
        call: wheelhouse.fill
        # Leaves empty the versions that the user did not give, as they depend on the nodes.
        fitting: { dgl_version: "", pytorch_version: "" }
        request:
          folder: "{{ wheelhouse }}"
          architecture: "{{ wheelhouse_architecture }}"
          glibc: "{{ wheelhouse_glibc | string }}"
          settings: "{{ package_settings }}"
          sources: "{{ package_sources }}"
          requirements: "{{ requirements | default('', true) }}"
          here: "{{ '.' | realpath }}"
          launcher_url: "{{ dgl_launch_script_url | default('', true) }}"
      register: filled
      changed_when: filled.rc == 0 and (filled.stdout | from_json).changed

    - name: Warn about the downloads
      ansible.builtin.debug:
        msg: "WARNING: {{ (filled.stdout | from_json).warnings | join('\nWARNING: ') }}"
      when: (filled.stdout | from_json).warnings | length > 0

    - name: Say what comes next
      ansible.builtin.debug:
        msg: >-
          The folder holds {{ (filled.stdout | from_json)['count'] }} wheels. Next, with the same versions:
          distgl setup -i hosts -e wheelhouse={{ wheelhouse | quote }}
