# Modules that import Ansible: from library/, a role and a collection.
# lab: light 2
# flags: --diff
# prepare: useradd --no-create-home ada; install -d -m 777 /srv/notes
- hosts: all
  gather_facts: false
  become: true
  module_defaults:
    group/acme.tools.all: {greeting: hi, whom: nobody}
  roles: [lender]
  tasks:
    - name: Write a note
      note: {path: /srv/notes/first, text: "for {{ inventory_hostname }}"}
      register: wrote
    - name: Write as a user who has no home
      note: path=/srv/notes/{{ item }} text=looped
      loop: [a, b]
      become_user: ada
      environment: {COLOUR: teal}
      register: as_ada
    - name: Write on the other host
      note: {path: "/srv/notes/from-{{ inventory_hostname }}", text: delegated}
      delegate_to: "{{ groups.all | difference([inventory_hostname]) | first }}"
    - name: Keep a secret
      note: {path: /srv/notes/secret, text: hunter2}
      no_log: true
      register: hidden
    - name: Fail on a bad argument
      note: {path: /srv/notes/never, text: a, txet: b}
      ignore_errors: true
      register: refused
    - name: Crash
      note: {path: /proc/no/such/folder, text: a}
      ignore_errors: true
      check_mode: false
    - name: Use a collection's module, with its group's defaults
      acme.tools.greet: {whom: you}
      register: greeted
    - name: Use the role's module outside the role, which lacks check mode
      lent:
    - name: Run under Ansible's own Python on the controller
      which_python:
      delegate_to: localhost
      become: false
      run_once: true
      register: local
    - assert:
        that:
          - local.python != '/usr/bin/python3'
          - wrote.user == 'root' and wrote.diff.after == 'for ' + inventory_hostname
          - as_ada.results | map(attribute='user') | list == ['ada', 'ada']
          - as_ada.results[0].colour == 'teal'
          - hidden.no_log
          - "'txet' in refused.msg"
          - greeted.said == 'hi you'
          - braces | length == 11 and ansible_facts.braces == braces
    - when: not ansible_check_mode
      block:
        - name: Wait for a detached module
          note: {path: /srv/notes/polled, text: later}
          async: 60
          poll: 1
          register: polled
        - name: Leave a module running
          note: {path: /srv/notes/left, text: later, pause: 1}
          async: 60
          poll: 0
          register: left
        - async_status: {jid: "{{ left.ansible_job_id }}"}
          register: ended
          until: ended.finished
          retries: 60
          delay: 1
        - assert: {that: [polled.user == 'root', ended.user == 'root']}
