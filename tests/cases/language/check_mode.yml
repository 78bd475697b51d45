# check_mode on a task or block overrides the command line.
# check: changes
- hosts: all
  gather_facts: false
  tasks:
    - { name: Follows the flag, copy: { dest: /tmp/follows, content: "{{ ansible_check_mode }}\n" }, diff: true }
    - { name: Always real, copy: { dest: /tmp/real, content: "{{ ansible_check_mode }}\n" }, check_mode: false }
    - check_mode: true
      block:
        - { name: Never real, copy: { dest: /tmp/never, content: "x" } }
        - { name: A command is skipped, command: touch /tmp/command }
        - { name: Unless it says what it creates, command: touch /tmp/creates creates=/tmp/creates }
