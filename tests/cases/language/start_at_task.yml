# --start-at-task skips everything before the first match, in any play.
# runs: first
# flags: --start-at-task 'Start*'
- hosts: all
  gather_facts: false
  tasks:
    - { name: Earlier play, fail: }
- hosts: all
  gather_facts: false
  tasks:
    - { name: Before, fail: }
    - block:
        - { name: Start here, debug: }
    - { name: After, debug: }
