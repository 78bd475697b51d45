- name: Imported
  hosts: master
  gather_facts: false
  tasks:
    - assert: { that: ["handed == 'down'", "playbook_dir | basename == 'plays'"] }
