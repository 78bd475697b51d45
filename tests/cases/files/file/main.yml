- hosts: all
  become: true
  gather_facts: false
  tasks:
    - file: "{{ item }}"
      register: made
      loop:
        - { path: "/srv/t/a/-b c'", state: directory, owner: ubuntu, mode: "2750" }
        - { path: /srv/t/plain, owner: "1000", group: adm, mode: "u+s,g=u,o-r" }
        - { path: /srv/t/tree, recurse: true, owner: ubuntu, mode: "u=rwX,g=rX,o=" }
        - { path: /srv/t/gone, state: absent }
        - { path: /srv/t/link, state: file, mode: 0600 }
        - { path: /srv/t/moved, src: target, state: link }
        - { path: /srv/t/in-the-way, src: nowhere, state: link, force: true, follow: false, owner: ubuntu }
        - { path: /srv/t/empty, src: /srv/t/tree, state: link, force: true }
        - { path: /srv/t/hard, src: /srv/t/target, state: hard }
        - { path: /srv/t/touched, state: touch, mode: "a+x" }
        - { path: /srv/t/dated, state: touch, modification_time: "202001020304.05", access_time: preserve }
    - name: Refuse
      file: "{{ item }}"
      ignore_errors: true
      loop:
        - { path: /srv/t/missing }
        - { path: /srv/t/plain, state: directory }
        - { path: /srv/t/plain, src: target, state: link }
        - { path: /srv/t/dangling, src: nowhere, state: link }
        - { path: /srv/t/plain, owner: nobody-at-all }
    - stat: { path: "/srv/t/{{ item }}" }
      register: seen
      loop: [dated, moved, missing]
    - assert:
        that:
          - made.results[0].mode == '02750' and made.results[0].owner == 'ubuntu' and made.results[0].state == 'directory'
          - made.results[3].state == 'absent' and made.results[5].dest == '/srv/t/moved' and made.results[5].state == 'link'
          - made.results[8].state == 'hard' and made.results[9].mode == '0755'
          - seen.results[0].stat.mtime == 1577934245 and seen.results[0].stat.isreg and seen.results[0].stat.mode == '0644'
          - seen.results[0].stat.checksum == 'da39a3ee5e6b4b0d3255bfef95601890afd80709'
          - seen.results[1].stat.lnk_target == 'target' and seen.results[1].stat.lnk_source == '/srv/t/target'
          - "seen.results[2].stat == {'exists': false}"
      when: not ansible_check_mode
