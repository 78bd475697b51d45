# A new group takes effect at the next login.
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - { name: Join a group, command: usermod -aG adm ubuntu, become: true }
    - { name: Not yet, command: id -Gn, register: before, failed_when: "'adm' in before.stdout" }
    - meta: reset_connection
    - { name: Now, command: id -Gn, register: after, failed_when: "'adm' not in after.stdout" }
