# Each task has what a new sudo or shell would give it, and leaves no process of its user behind.
# runs: first
# ignore: /etc/passwd* /etc/shadow* /etc/group* /etc/gshadow* /etc/subuid* /etc/subgid* /home/*
# prepare: for name in first second third u1 u2 u3 u4 u5 u6 u7 u8 u9 u10 u11 u12; do useradd -m -s /bin/bash $name; done
# prepare: echo 'session required pam_limits.so' >>/etc/pam.d/sudo; echo 'session required pam_env.so' >>/etc/pam.d/sudo
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - { name: The first session is another user's, command: id -Gn, become_user: first }
    - { name: Join a group, user: { name: first, groups: video, append: true } }
    - { name: Has it, command: id -Gn, become_user: first, register: r, failed_when: "'video' not in r.stdout" }
    - { name: Edit the group file, replace: { path: /etc/group, regexp: "^(audio:.*:)$", replace: '\1first' } }
    - { name: Has that too, command: id -Gn, become_user: first, register: r, failed_when: "'audio' not in r.stdout" }
    - { name: Set a limit, copy: { dest: /etc/security/limits.d/a.conf, content: "first - nofile 777\n", mode: "0644" } }
    - { name: Has the limit, shell: ulimit -n, become_user: first, register: r, failed_when: r.stdout != '777' }
    - { name: Set a variable, lineinfile: { path: /etc/environment, line: ONE=1 } }
    - { name: Root has it, shell: echo $ONE, register: r, failed_when: r.stdout != '1' }
    - { name: Set one with raw, raw: "echo TWO=2 >>/etc/environment" }
    - { name: Root has that too, shell: echo $TWO, register: r, failed_when: r.stdout != '2' }
    - { name: Change sudo's PATH, copy: { dest: /etc/sudoers.d/path, content: "Defaults secure_path=/new:/usr/sbin:/usr/bin:/sbin:/bin\n", mode: "0440" } }
    - { name: Has the PATH, shell: echo $PATH, register: r, failed_when: "'/new' not in r.stdout" }

    - { name: As the login's user, shell: echo $THREE, become: false }
    - { name: Edit its bashrc, lineinfile: { path: /home/ubuntu/.bashrc, line: export THREE=3, insertbefore: BOF } }
    - { name: Its next shell has read it, shell: echo $THREE, become: false, register: r, failed_when: r.stdout != '3' }
    - { name: In a login shell, shell: echo $FOUR, become_user: second, become_flags: -i }
    - { name: Edit its profile, lineinfile: { path: /home/second/.profile, line: export FOUR=4 } }
    - { name: Has read it, shell: echo $FOUR, become_user: second, become_flags: -i, register: r, failed_when: r.stdout != '4' }

    - { name: Be the user, ping: {}, become_user: first }
    - { name: Renumber, user: { name: first, uid: 2345 } }
    - { name: Has the number, command: id -u, become_user: first, register: r, failed_when: r.stdout != '2345' }
    - { name: Remove, user: { name: first, state: absent } }
    - { name: Is gone, ping: {}, become_user: first, ignore_errors: true }
    - { name: Be the second, ping: {}, become_user: second }
    - { name: No process is left, command: pgrep -u second, register: r, failed_when: r.rc != 1 }
    - { name: Be the third, ping: {}, become_user: third }
    - { name: Remove by a command, command: userdel third, changed_when: true }
    - name: Twelve users
      command: id -un
      become_user: "u{{ item }}"
      loop: "{{ range(1, 13) | list + [1] }}"
      register: r
      failed_when: r.stdout != 'u' ~ item
