# One host's failure ends the run for all, unless it is ignored or rescued.
# lab: light 2
# runs: first
# exit: 2
- hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - { name: Ignored, fail: , when: inventory_hostname == 'host1', ignore_errors: true }
    - block:
        - { name: Rescued, fail: , when: inventory_hostname == 'host1' }
        - { name: Rest of the block, debug: }
      rescue:
        - { name: Rescue, debug: }
    - block:
        - { name: Fatal, fail: , when: inventory_hostname == 'host2' }
        - { name: Not reached, debug: }
      always:
        - { name: Always, debug: }
    - { name: Not reached either, debug: }
- name: A later play
  hosts: all
  gather_facts: false
  tasks:
    - debug:
