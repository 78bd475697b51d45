# ignore: /srv/*/.git/* /srv/bare/*
# probe: cd /srv; for d in head tag branch behind dirty bare; do git -C $d log --format="$d %s" -3; git -C $d rev-parse --abbrev-ref HEAD; done 2>&1; true
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Keep local changes
      git: { repo: /srv/origin, dest: /srv/dirty }
      ignore_errors: true
    - git: "{{ {'repo': '/srv/origin'} | combine(item) }}"
      register: cloned
      loop:
        - { dest: /srv/head, umask: "027" }
        - { dest: /srv/tag, version: v1, archive: /srv/v1.tar }
        - { dest: /srv/branch, version: side, depth: 1 }
        - { dest: /srv/behind }
        - { dest: /srv/dirty, force: true, version: v1 }
        - { dest: /srv/bare, bare: true }
        - { dest: /srv/head, version: side, update: false }
    - assert:
        that:
          - cloned.results[0].after | length == 40 and cloned.results[0].after == cloned.results[3].after
          - cloned.results[3].before in [cloned.results[1].after, cloned.results[3].after]
      when: not ansible_check_mode
