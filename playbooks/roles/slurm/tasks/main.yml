# Slurm's controller on the master, and every node in its one partition. The plan has applied the tags.

- name: Set up Slurm
  become: true
  vars:
    slurm_members: "{{ enrolled.stdout | from_json }}"
    slurm_nodes: "{{ slurm_members.order | map('extract', slurm_members.nodes) | list }}"
  when: cluster.slurm.action == 'converge' and not (ansible_check_mode and cluster.slurm.lacks_packages)
  block:
    - name: Configure its daemons
      ansible.builtin.include_tasks: converge.yml

- name: Take Slurm away
  become: true
  when: cluster.slurm.action == 'undo'
  block:
    - name: Record that Slurm is off
      ansible.builtin.copy:
        dest: "{{ state_folder }}/slurm.json"
        content: "{{ {'version': 1, 'settings': {'slurm': false}} | to_nice_json }}\n"
        mode: "0644"

    - name: Stop Slurm and remove its files
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: slurm.undo
        request: { check: "{{ ansible_check_mode }}" }
      register: unconfigured
      changed_when: unconfigured.rc == 0 and (unconfigured.stdout | from_json).changed
      check_mode: false

- name: Open the queue
  ansible.builtin.include_tasks: resume.yml
  when: cluster.slurm.names | length > 0
