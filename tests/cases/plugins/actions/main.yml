# Action plugins: on the controller alone, around built-in modules, and with files both ways.
# lab: light 2
# flags: --diff --vault-password-file password
- hosts: all
  gather_facts: false
  become: true
  vars:
    colour: "{{ 'te' + 'al' }}"
    broken: "{{ never_defined }}"
  roles: [banner]
  tasks:
    - command: echo {% raw %}'{{ 6 * 7 }}'{% endraw %}
      check_mode: false
      changed_when: false
      register: said
    - set_fact: {own_name: "{{ inventory_hostname | upper }}"}
    - name: Read variables
      inspect: {given: "{{ said.stdout }}"}
      register: seen
    - name: Refuse
      inspect: {refuse: true}
      ignore_errors: true
      register: refused
    - name: Send a file and fetch it again
      acme.tools.echo: {text: there and back}
      become_user: nobody
      register: echoed
    - name: Run one on the controller
      acme.tools.echo: {text: here}
      delegate_to: localhost
      become: false
    - assert:
        that:
          - seen.colour == 'teal'
          - seen.from_host == said.stdout and seen.given == said.stdout and said.stdout | length == 11
          - seen.names == groups.all | map('upper') | list
          - inspected
          - "'as asked' in refused.msg"
          - echoed.text == 'THERE AND BACK' and echoed.user == 'nobody'
