# Notifying a handler that does not exist ends the run.
# runs: first
# exit: 1
- hosts: all
  gather_facts: false
  tasks:
    - { name: Notify, debug: , changed_when: true, notify: "{{ 'Nobody' }}" }
    - { name: Not reached, command: touch /tmp/reached }
