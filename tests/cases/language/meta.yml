# The actions of meta.
# lab: light 3
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - meta: noop
    - { name: Set facts, set_fact: { cached: 1, cacheable: true } }
    - { name: Cacheable facts are facts, assert: { that: ansible_facts.cached == 1 } }
    - meta: clear_facts
    - { name: Cleared, assert: { that: ansible_facts.cached is undefined } }
    - { name: Notify, debug: , changed_when: true, notify: Handler }
    - { meta: flush_handlers, when: inventory_hostname == 'host1' }
    - { meta: end_host, when: inventory_hostname == 'host2' }
    - { name: Without the ended host, debug: }
    - { meta: end_play, when: false }
    - meta: end_play
    - { name: Not reached, fail: }
  handlers:
    - { name: Handler, debug: }
- name: end_batch
  hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - { name: Each batch starts, debug: }
    - meta: end_batch
    - { name: Not reached, fail: }
- name: clear_host_errors
  hosts: all
  gather_facts: false
  tasks:
    - { name: Fail, fail: , when: inventory_hostname == 'host3' }
    - meta: clear_host_errors
    - { name: Same play, debug: }
- name: A later play
  hosts: all
  gather_facts: false
  tasks:
    - meta: refresh_inventory
    - { name: All are back, debug: }
