# Modules that do not import Ansible, in each of the ways to take arguments.
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - touch_old: {path: /srv/old, text: "it's two words"}
      environment: {COLOUR: teal}
      register: old
    - wants_json: {numbers: [1, 2]}
      register: wanted
    - has_json: {word: inline}
      register: inline
    - prints_nothing:
      ignore_errors: true
      register: silent
    - assert:
        that:
          - old.colour == 'teal' and old.check == ansible_check_mode | string
          - wanted.sum == 3
          - inline.word == 'inline'
          - silent.failed and silent.rc == 3 and 'no luck' in silent.module_stdout + silent.module_stderr
