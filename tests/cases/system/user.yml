# runs: first
# ignore-content: */.bash* */.profile */id_* */key*
# ignore: /etc/*-
# probe: ssh-keygen -y -P 'open sesame' -f /home/bob/keys/key | cut -d' ' -f1,3
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee a group
      group: {name: crew}
      check_mode: true
    - name: Groups
      group: "{{ item }}"
      loop: [{name: crew, gid: 3001}, {name: crew}, {name: crew, gid: 3002}, {name: daemons, system: true}]
      register: result
    - assert:
        that:
          - result.results[2].gid == 3002 and result.results[3].gid < 1000
    - name: Foresee a user
      user: {name: ann}
      check_mode: true
    - name: Add
      user: {name: ann, uid: 3001, groups: "adm,crew", comment: Ann A, shell: /bin/bash, password: $6$salt$one}
      loop: [first, again]
      register: result
    - assert:
        that:
          - result.results[0].home == '/home/ann' and result.results[0].groups == 'adm,crew'
          - result.results[1].uid == 3001 and result.results[1].password == 'NOT_LOGGING_PASSWORD'
    - name: A password only for new users
      user: {name: ann, password: $6$salt$two, update_password: on_create}
    - name: Lock and expire
      user:
        name: ann
        groups: [sudo]
        append: true
        password_lock: true
        expires: 1900000000
        password_expire_max: 9
      loop: [first, again]
    - name: A new password, unlocked for ever
      user: {name: ann, password: $6$salt$three, password_lock: false, expires: -1}
    - name: Move
      user: {name: ann, home: /srv/ann, move_home: true, group: crew, groups: ""}
      loop: [first, again]
    - name: A group that is missing
      user: {name: ann, groups: [nothing]}
      ignore_errors: true
    - name: Named as a group
      user: {name: daemons, system: true, create_home: false}
    - name: A home for a user who has none
      user: {name: daemons, home: /srv/deep/daemons}
    - name: With a key
      user: {name: bob, generate_ssh_key: true, ssh_key_type: ed25519}
      loop: [first, again]
      register: result
    - assert:
        that:
          - result.results[1].ssh_key_file == '/home/bob/.ssh/id_ed25519'
          - result.results[1].ssh_public_key is match('ssh-ed25519 .* ansible-generated on host1$')
          - result.results[1].ssh_fingerprint is match('256 SHA256:')
    - name: With a protected key
      user:
        name: bob
        generate_ssh_key: true
        ssh_key_type: ed25519
        ssh_key_file: keys/key
        ssh_key_passphrase: open sesame
        ssh_key_comment: mine
    - name: Add and remove
      user: {name: cy, state: "{{ item }}", remove: true}
      loop: [present, absent, absent]
    - name: A primary group stays
      group: {name: crew, state: absent}
      ignore_errors: true
    - name: Remove a group
      group: {name: daemons, state: absent}
    - name: Look up
      getent: {database: passwd, key: ann}
    - name: Look up what is missing
      getent: {database: group, key: nothing, fail_key: false}
    - assert:
        that:
          - ansible_facts.getent_passwd.ann == ['x', '3001', '3002', 'Ann A', '/srv/ann', '/bin/bash']
          - ansible_facts.getent_group.nothing is none
