# Filters, tests and lookups: a project's own, a role's and a collection's.
# lab: light 2
# runs: first
- hosts: all
  gather_facts: false
  become: true
  vars:
    colour: "{{ 'teal' | shout }}"
    host_text: "{{ said.stdout }}"
  roles: [teller]
  tasks:
    - command: echo {% raw %}'{{ 6 * 7 }}'{% endraw %}
      changed_when: false
      register: said
    - name: "Use filters in a {{ 'name' | shout }}"
      assert:
        that:
          - "'a' | shout(2, end='?') == 'AA?'"
          - "['a', 'b'] | map('shout') | list == ['A!', 'B!']"
          - "'[1]' | same is string"
          - "{1: [2.5, none, true]} | same == {1: [2.5, none, true]}"
          - host_text | same == said.stdout and host_text | same | length == 11
          - 3 | counted_up | list == [0, 1, 2]
          - 2 | times_3 == 6
          - "'colour' | variable == 'TEAL!'"
          - "'a' | basename == 'own a'"
          - "'/x/a' | ansible.builtin.basename == 'a'"
          - "'ab' | acme.tools.backwards == 'ba'"
          - "'ab' | acme.tools.reversed == 'ba'"
          - missing | default('d') | shout == 'D!'
          - hostvars | entries(groups.all) | map('entries', ['inventory_hostname']) | flatten == groups.all
          - groups.all | map('extract', hostvars) | same | map(attribute='inventory_hostname') | list == groups.all
          - "'shout' is filter and 'whisper' is not filter"
    - name: Use tests
      assert:
        that:
          - "'ab' is shorter_than(3)"
          - "['a', 'long'] | select('shorter_than', 2) | list == ['a']"
          - "'aba' is acme.tools.palindrome and 'ab' is not acme.tools.palindrome"
    - name: Use lookups
      assert:
        that:
          - lookup('rendered', 'colour', 'inventory_hostname') == 'TEAL!,' + inventory_hostname
          - query('rendered', 'host_text') == [said.stdout]
          - lookup('acme.tools.peer', groups.all[1], key='inventory_hostname') == groups.all[1]
          - lookup('acme.tools.peer', groups.all[0], kye='x', errors='ignore') is none
    - name: Loop over a lookup
      copy: {dest: "/srv/{{ item }}", content: "{{ item | shout }}"}
      with_rendered: [inventory_hostname]
    - name: Use a filter in a file's macro
      template: {src: loud.j2, dest: /srv/loud}
    - name: Fail in a filter
      debug: {msg: "{{ 1 | shout }}"}
      ignore_errors: true
      register: failure
    - assert: {that: "'upper' in failure.msg"}
