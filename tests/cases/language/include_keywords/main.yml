# Which keywords of an include reach the tasks inside it.
# lab: light 2
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - become: true
      environment: { MARK: block }
      block:
        - { name: From a block, include_tasks: who.yml, vars: { file: block } }
    - { import_tasks: who.yml, become: true, delegate_to: host2, run_once: true, vars: { file: import } }
    - { name: Once, include_tasks: who.yml, run_once: true, vars: { file: once } }
    - { name: Not ignored inside, block: [{ include_tasks: fails.yml, ignore_errors: true }], rescue: [debug: ] }
    - { name: Registered, include_tasks: empty.yml, register: included }
    - { name: No items, include_tasks: who.yml, loop: [] }
    - { name: Some items, include_tasks: who.yml, loop: [a, b], when: item == 'b', vars: { file: "{{ item }}" } }
    - when: stop is undefined
      block:
        - { name: A block's condition stays, include_tasks: stop.yml }
