# Settings and connection variables that change results, and another platform's arguments.
# runs: first
# prepare: echo 'ubuntu ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/groups
- hosts: all
  gather_facts: false
  roles: [shy]
  tasks:
    - assert: { that: hidden is undefined }
    - { shell: "echo a{1,2}", register: said, failed_when: said.stdout != 'a1 a2' }
    - name: The variable beats the setting
      shell: echo a{1,2}
      vars: { ansible_shell_executable: /bin/dash }
      register: said
      failed_when: said.stdout != 'a{1,2}'
    - name: The argument beats both
      shell: echo a{1,2} executable=/bin/dash
      register: said
      failed_when: said.stdout != 'a{1,2}'
    - { command: id -gn, become: true, register: said, failed_when: said.stdout != 'video' }
    - name: The sudo plugin's own variables beat the keywords
      shell: id -un; id -gn
      become: true
      become_user: root
      vars: { ansible_sudo_user: root, ansible_sudo_flags: -H -S -n -g audio }
      register: said
      failed_when: said.stdout_lines != ['root', 'audio']
    - file: { path: ~/labelled, state: directory, setype: var_t, seuser: system_u }
    - copy: { content: a, dest: ~/labelled/a, mode: "0644", serole: object_r, selevel: s0 }
    - stat: { path: ~/labelled, get_selinux_context: true }
      register: seen
      failed_when: seen.stat.selinux_context != [none, none, none]
    - { raw: echo hello creates=/etc/passwd, register: said, failed_when: said.stdout | trim != 'hello' }
    - { package: { name: tree, enablerepo: extras }, ignore_errors: true }
