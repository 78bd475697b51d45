# Host patterns, under a limit.
# runs: first
# flags: --limit !db3
- { hosts: "web:db", gather_facts: false, tasks: &visit [debug: ] }
- { hosts: "prod:&web", gather_facts: false, tasks: *visit }
- { hosts: "all,!prod", gather_facts: false, tasks: *visit }
- { hosts: "w*2", gather_facts: false, tasks: *visit }
- { hosts: "~(web|db)1", gather_facts: false, tasks: *visit }
- { hosts: "web[0]:db[1:]", gather_facts: false, tasks: *visit }
- { hosts: [ungrouped, "web[-1]"], gather_facts: false, tasks: *visit }
- { hosts: "{{ nothing | default('db1') }}", gather_facts: false, tasks: *visit }
- { hosts: nobody, gather_facts: false, tasks: *visit }
- hosts: db1
  gather_facts: false
  tasks:
    - assert: { that: ["ansible_limit == '!db3'", "'db3' in groups.db", "hostvars.db3.inventory_hostname == 'db3'"] }
