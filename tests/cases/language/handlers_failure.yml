# A failed host runs its handlers only under force_handlers.
# lab: light 4
# runs: first
# exit: 2
- name: Not forced
  hosts: host1:host4
  gather_facts: false
  tasks: &tasks
    - { name: Notify, debug: , changed_when: true, notify: [One, Two] }
    - { name: Fail, fail: , when: inventory_hostname != 'host4' }
  handlers: &handlers
    - { name: One, debug: }
    - { name: Two, debug: }
- name: Forced
  hosts: host2:host4
  gather_facts: false
  force_handlers: true
  tasks: *tasks
  handlers: *handlers
- name: A handler fails in a block
  hosts: host3:host4
  gather_facts: false
  tasks:
    - { name: Notify, debug: , changed_when: true, notify: One }
    - block:
        - meta: flush_handlers
      rescue:
        - { name: A flush can be rescued, debug: }
  handlers: &failing
    - { name: One, fail: , when: inventory_hostname == 'host3' }
    - { name: Two, debug: }
- name: A handler fails
  hosts: host3:host4
  gather_facts: false
  tasks:
    - { name: Notify, debug: , changed_when: true, notify: [One, Two] }
  handlers: *failing
