# ignore: /srv/t/*~
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Edit
      lineinfile: "{{ item }}"
      register: edits
      loop:
        - { path: /srv/t/plain, regexp: "^a=", line: a=9, backup: true }
        - { path: /srv/t/plain, regexp: '^(b)=(?P<n>\d)$', line: '\1=\g<n>0', backrefs: true }
        - { path: /srv/t/plain, search_string: "a=1", state: absent }
        - { path: /srv/t/plain, line: last, validate: "grep -q last %s", mode: "g+w" }
        - { path: /srv/t/crlf, line: three }
        - { path: /srv/t/latin, regexp: old, line: né, encoding: latin-1 }
        - { path: /srv/t/link, line: after, insertafter: ^x, firstmatch: true }
        - { path: /srv/t/anchors, line: before, insertbefore: ^x }
        - { path: /srv/t/open-end, line: top, insertbefore: BOF }
        - { path: "/srv/t/new/-it's", line: made, create: true, owner: ubuntu, mode: "0600" }
        - { path: /srv/t/missing, line: x, state: absent }
    - name: Refuse
      lineinfile: "{{ item }}"
      ignore_errors: true
      loop:
        - { path: /srv/t/missing, line: x }
        - { path: /srv/t/plain, line: bad, validate: "false %s" }
        - { path: /srv/t, line: x }
    - assert:
        that:
          - edits.results[0].msg == 'line replaced' and edits.results[0].backup is match('/srv/t/plain.\d+.*~')
          - edits.results[2].found == 1 and edits.results[2].msg == '1 line(s) removed'
          - edits.results[4].msg == 'line added' and edits.results[4].backup == ''
      when: edits.results[0] is changed and not ansible_check_mode
