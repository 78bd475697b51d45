# An unreachable host leaves the play, unless that is ignored or cleared.
# runs: first
# exit: 4
- hosts: all
  gather_facts: false
  tasks:
    - { name: Needs no connection, debug: }
    - { name: Ignored, ping: , ignore_unreachable: true, register: pinged }
    - { name: The result says so, assert: { that: "(pinged is unreachable) == (inventory_hostname == 'gone')" } }
    - block:
        - { name: Not ignored, ping: , ignore_errors: true }
      rescue:
        - { name: No rescue, debug: }
      always:
        - { name: Always, debug: }
    - { name: The rest, debug: }
- name: A later play
  hosts: all
  gather_facts: false
  tasks:
    - { name: Without it, debug: }
