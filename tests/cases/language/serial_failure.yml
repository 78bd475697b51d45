# A batch in which every host fails ends the run.
# lab: light 3
# runs: first
# exit: 2
- hosts: all
  gather_facts: false
  serial: 1
  tasks:
    - { name: The second batch fails, fail: , when: inventory_hostname == 'host2' }
- name: Not reached
  hosts: all
  gather_facts: false
  tasks:
    - debug:
