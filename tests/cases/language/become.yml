# become and remote_user at each level.
# runs: first
# prepare: useradd --create-home other
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - { name: From the play, shell: echo $(id -un) $HOME >> /tmp/root }
    - { name: Turned off, shell: echo $(id -un) $HOME >> /tmp/plain, become: "{{ 1 == 2 }}" }
    - become_user: other
      block:
        - { name: From a block, shell: echo $(id -un) $HOME >> /tmp/other }
        - { name: A file as that user, copy: { dest: ~/file, content: "x\n", mode: "0600" } }
    - { name: By item, shell: "id -un > /tmp/item-{{ item }}", become_user: "{{ item }}", loop: [root, other] }
    - { name: A variable beats the keyword, shell: id -un > /tmp/variable, vars: { ansible_become: false } }
    - { name: Another login, shell: id -un > /tmp/login, become: false, vars: { ansible_user: root } }
    - { name: The inventory beats remote_user, shell: id -un > /tmp/keyword, become: false, remote_user: root }
    - { name: An unknown user, command: id, become_user: nobody-here, ignore_errors: true }
