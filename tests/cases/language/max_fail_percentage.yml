# The play ends only once the share of failed hosts is above the limit.
# lab: light 4
# runs: first
# exit: 2
- hosts: all
  gather_facts: false
  max_fail_percentage: 25
  tasks:
    - { name: At the limit, fail: , when: inventory_hostname == 'host1' }
    - { name: Goes on, debug: }
    - { name: Above the limit, fail: , when: inventory_hostname == 'host2' }
    - { name: Not reached, debug: }
- name: A later play
  hosts: all
  gather_facts: false
  tasks:
    - debug:
