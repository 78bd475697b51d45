# A play's own argument specification.
# runs: first
# exit: 2
- name: racks
  hosts: all
  gather_facts: false
  validate_argspec: true
  vars: { rack: 7 }
  tasks: [ping: ]

- hosts: all
  gather_facts: false
  validate_argspec: false
  tasks: [ping: ]

- hosts: all
  gather_facts: false
  validate_argspec: racks
  tasks: [{ name: Not reached, ping: }]
