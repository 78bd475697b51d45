# add_host and group_by change the inventory for later plays.
# lab: light 3
# runs: first
- hosts: master:worker
  gather_facts: false
  tasks:
    - name: Runs once for the play
      add_host: { name: "new-{{ inventory_hostname }}", groups: "added,extra", ansible_host: 10.77.0.3, colour: red }
    - { name: Again changes nothing, add_host: { name: new-host1, groups: added } }
    - { name: A variable for a known host, add_host: name=host2 size=large }
    - { name: Group, group_by: { key: "side {{ inventory_hostname[-1] }}", parents: sides } }
    - { name: Group again, group_by: { key: "side {{ inventory_hostname[-1] }}", parents: sides } }
    - name: Results
      assert:
        that:
          - groups.added == ['new-host1'] and groups.extra == ['new-host1'] and groups.all | length == 3
          - groups.sides == ['host1', 'host2'] and 'sides' in group_names
          - hostvars.host2.size == 'large'
- hosts: added
  gather_facts: false
  tasks:
    - { name: The new host has its group's variables, shell: "echo {{ colour }} {{ shape }} > /tmp/new" }
