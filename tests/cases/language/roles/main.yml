# Roles: dependencies, duplicates, their files and handlers, include_role and import_role.
# runs: first second
- name: Listed roles
  hosts: all
  gather_facts: false
  roles:
    - app
    - base
    - { role: base, flavour: other }
    - { role: again, when: false }
    - again
    - again
  tasks:
    - { name: Names, assert: { that: ["'base' in ansible_dependent_role_names", "'app' in ansible_play_role_names"] } }
- name: Included roles
  hosts: all
  gather_facts: false
  tasks:
    - { name: An import's defaults are seen early, assert: { that: ["again_default == 1", flavour is undefined] } }
    - { name: Include, include_role: { name: "{{ item }}" }, loop: [base, base], vars: { flavour: included } }
    - { name: An include's variables are private, assert: { that: flavour is undefined } }
    - { name: Another entry, include_role: { name: base, tasks_from: other, vars_from: other, public: true } }
    - { name: Unless public, assert: { that: ["flavour == 'plain'", "entry == 'other'"] } }
    - import_role: { name: again }
    - { name: With dependencies and handlers, include_role: { name: app, apply: { become: true } } }
