# environment is merged from play, block and task; module_defaults gives way to a task's arguments.
# runs: first
- hosts: all
  gather_facts: false
  vars:
    proxy: { C: "it's $not `run`", N: 5 }
  environment: { A: play, B: play }
  module_defaults:
    ansible.builtin.file: { mode: "0700", state: directory }
    command: { chdir: /etc }
  tasks:
    - environment: { B: block }
      module_defaults:
        file: { state: touch }
      block:
        - { name: Merged, shell: 'echo "$A $B $C $N" > /tmp/merged', environment: "{{ proxy }}" }
        - { name: A block's defaults replace the play's, file: { path: /tmp/touched } }
    - { name: Under sudo, shell: 'echo "$A $B" > /tmp/sudo', become: true }
    - { name: By item, shell: "echo $I >> /tmp/items", environment: { I: "{{ item }}" }, loop: [1, 2] }
    - { name: PATH finds the program, command: nologin, environment: { PATH: /usr/sbin }, register: found, failed_when: found.rc != 1 }
    - { name: Defaults, file: { path: /tmp/default } }
    - { name: Overridden, ansible.builtin.file: { path: /tmp/overridden, mode: "0750" } }
    - { name: Defaults of a free-form module, command: pwd, register: folder, failed_when: folder.stdout != '/etc' }
