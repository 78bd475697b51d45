# A connection variable can be read under each of its names, and a plugin's name may be qualified.
# runs: first
# flags: -T 17
- hosts: all
  gather_facts: false
  strategy: ansible.legacy.free
  become_method: su
  tasks:
    - set_fact:
        seen: ["{{ ansible_ssh_host }}", "{{ ansible_ssh_user }}", "{{ ansible_ssh_port }}", "{{ ansible_timeout }}", "{{ ansible_ssh_timeout }}"]
      vars: { ansible_port: 22 }
    - assert: { that: "seen == [ansible_host, 'ubuntu', 22, 17, 17]" }
    - { command: "test {{ ansible_shell_executable }} = /bin/sh" }
    - name: One name in terms of the other
      ping:
      vars: { ansible_user: "{{ ansible_ssh_user | default('ubuntu') }}" }
    - command: id -un
      connection: ansible.legacy.ssh
      become: true
      become_method: ansible.legacy.sudo
      register: said
      failed_when: said.stdout != 'root'
    - { name: Free text that no host reaches, file: /tmp/a, when: false }
    - { name: Free text that is forgiven, file: /tmp/a, ignore_errors: true }

- hosts: all
  gather_subset: [min]
  vars: { ansible_python_interpreter: auto_silent }
  tasks:
    - command: "{{ discovered_interpreter_python }} -c pass"
