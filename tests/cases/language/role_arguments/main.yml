# A role's argument spec is checked before its tasks.
# runs: first
# exit: 2
- hosts: all
  gather_facts: false
  roles:
    - { role: typed, size: "80", mode: fast, peers: [{ name: a }] }
  tasks:
    - include_tasks: refused.yml
      loop:
        - { size: eighty, mode: fast, peers: [] }
        - { size: 80, mode: sideways, peers: [] }
        - { size: 80, mode: fast, peers: [{}] }
    - { name: Unchecked, import_role: { name: typed, rolespec_validate: false } }
    - { name: A required argument is missing, include_role: { name: typed } }
