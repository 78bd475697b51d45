# A file that only one host includes fails only that host when it is missing.
# lab: light 2
# runs: first
# exit: 2
- hosts: all
  gather_facts: false
  tasks:
    - { name: Include, include_tasks: "{{ inventory_hostname }}.yml", when: inventory_hostname == 'host1' }
    - { name: The other goes on, debug: }
