# delegate_to, delegate_facts, run_once, and the ways to run on the controller.
# lab: light 2
- hosts: all
  gather_facts: false
  tasks:
    - name: Write on the other host, with this host's variables
      copy: { dest: "/tmp/from-{{ inventory_hostname }}", content: "{{ inventory_hostname }}\n", mode: "0644" }
      delegate_to: "{{ (groups.all | difference([inventory_hostname]))[0] }}"
    - name: Once, on each item
      command: hostname
      delegate_to: "{{ item }}"
      loop: "{{ groups.all }}"
      run_once: true
      register: names
      changed_when: false
      check_mode: false
    - { name: A fact of run_once reaches all, set_fact: { chosen: "{{ inventory_hostname }}" }, run_once: true }
    - { name: A fact stays with the host, set_fact: { mine: 1 }, delegate_to: host2, when: inventory_hostname == 'host1' }
    - name: Unless it is delegated too
      set_fact: { given: 1 }
      delegate_to: host2
      delegate_facts: true
      when: inventory_hostname == 'host1'
    - &where { name: An address outside the inventory, command: hostname, delegate_to: 10.77.0.2, remote_user: ubuntu,
               register: by_address, changed_when: false, check_mode: false, run_once: true }
    - { <<: *where, name: Implicit localhost, delegate_to: localhost, register: by_localhost }
    - { name: local_action, local_action: command hostname, register: by_action, check_mode: false, run_once: true }
    - { name: The local connection, command: hostname, connection: local, register: by_connection, check_mode: false }
    - name: Results
      assert:
        that:
          - names.results | map(attribute='stdout') | list == ['host1', 'host2']
          - chosen == 'host1' and by_address.stdout == 'host2'
          - hostvars.host1.mine == 1 and hostvars.host2.mine is undefined
          - hostvars.host2.given == 1 and hostvars.host1.given is undefined
          - "[by_localhost.stdout, by_action.stdout, by_connection.stdout] == ['hub'] * 3"
- hosts: localhost
  gather_facts: false
  tasks:
    - name: localhost is in no group
      assert: { that: ["'localhost' not in groups.all", "ansible_connection == 'local'", hostvars.host1.mine == 1] }
    - { name: Write on the controller, copy: { dest: "{{ playbook_dir }}/local", content: "here\n", mode: "0600" } }
