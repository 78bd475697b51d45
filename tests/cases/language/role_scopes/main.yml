# What one use of a role sees of another, and when a second use is left out.
# runs: first
- hosts: all
  gather_facts: false
  vars: { of_play: play }
  roles:
    - { role: show, vars: { value: first } }
    - { role: show, vars: { value: second } }
    - show
    - other
  tasks:
    - { name: "After the roles, {{ value }} {{ shared }}", debug: }
    - { include_role: { name: show, allow_duplicates: false } }
    - { include_role: { name: show, allow_duplicates: false } }
    - { include_role: { name: show, allow_duplicates: false }, vars: { value: by-task } }
    - { import_role: { name: show }, vars: { value: imported, shared: by-import } }
    - { include_role: { name: show }, vars: { shared: by-include } }
    - { name: A fact, set_fact: { value: fact } }
    - { include_role: { name: show }, vars: { value: over-fact } }
    - { import_role: { name: show }, vars: { value: under-fact } }
    - { include_role: { name: other, tasks_from: nest } }
