# Handlers that notify earlier ones, loop, fail quietly or run once.
# lab: light 2
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - { name: Notify, debug: , changed_when: true, notify: [Late, Twice, Once] }
    - { name: Notify by item, debug: , changed_when: item == 'a', loop: [a, b], notify: "Item {{ item }}" }
    - { name: An ignored failure, fail: , changed_when: true, ignore_errors: true, notify: Ignored }
    - meta: flush_handlers
    - { name: Between the flushes, debug: }
  handlers:
    - { name: Early, debug: }
    - { name: Twice, debug: , loop: [1] }
    - { name: Twice, debug: , loop: [1, 2] }
    - { name: Late, debug: , changed_when: true, notify: Early }
    - { name: Once, debug: , run_once: true }
    - { name: Item a, debug: }
    - { name: Item b, debug: }
    - { name: Ignored, debug: }
