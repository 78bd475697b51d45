# A playbook that cannot be parsed runs nothing, not even its earlier plays.
# runs: first
# exit: 4
- hosts: all
  gather_facts: false
  tasks:
    - command: touch /tmp/ran
- hosts: all
  no_such_keyword: true
