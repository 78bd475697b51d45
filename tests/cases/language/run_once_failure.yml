# The first host decides for all: its condition, its notification and its failure.
# lab: light 2
# runs: first
# exit: 2
- hosts: all
  gather_facts: false
  tasks:
    - { name: Skipped for all, debug: , run_once: true, when: inventory_hostname == 'host2' }
    - { name: Notify once, debug: , run_once: true, changed_when: true, notify: Handler }
    - meta: flush_handlers
    - { name: Fail once, fail: , run_once: true }
    - { name: Not reached, debug: }
  handlers:
    - { name: Handler, debug: }
