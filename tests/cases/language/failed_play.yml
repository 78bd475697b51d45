# A play in which every host fails ends the run, even for hosts of later plays.
# lab: light 2
# runs: first
# exit: 2
- hosts: host1
  gather_facts: false
  tasks:
    - { name: A changed failure, command: "false" }
- hosts: host2
  gather_facts: false
  tasks:
    - { name: Another host, debug: }
