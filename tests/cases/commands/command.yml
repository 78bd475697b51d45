# prepare: mkdir /srv/t && touch /srv/t/there
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - ping: { data: hello }
      register: pinged
    - command: echo "a  b" '$WORD' > ~ \# $UNSET
      environment: { WORD: expanded }
      register: words
    - command: { argv: [cat, "-"], stdin: "in\n", strip_empty_ends: false }
      register: fed
    - command: touch made chdir=/srv/t creates=ma*
    - shell: rm there && echo gone >"it's gone"
      args: { chdir: /srv/t, removes: /srv/t/there }
    - shell: echo "${BASH_VERSION:+bash}"; echo oops >&2; exit 3
      args: { executable: /bin/bash }
      register: failing
      ignore_errors: true
    - command: no-such-program
      register: missing
      ignore_errors: true
    - command: "false"
      args: { creates: /srv }
      register: needless
    - assert:
        that:
          - pinged.ping == 'hello'
          - "words.stdout == 'a  b expanded > /root # $UNSET' and words.cmd[2] == '$WORD'"
          - words.delta is match('0:00:\d\d\.\d{6}$') and words.start <= words.end
          - fed.stdout_lines == ['in', '']
          - failing.rc == 3 and failing.stdout == 'bash' and failing.stderr_lines == ['oops'] and failing is changed
          - missing.rc == 2 and missing is not changed
          - needless.rc == 0 and needless.stdout == 'skipped, since /srv exists'
      when: not ansible_check_mode
