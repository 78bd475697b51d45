# Modules of a collection, which distgl runs through Ansible. A second run must report changed=0.
- name: Use third-party modules
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Let users reload the service
      community.general.sudoers:
        name: reload-{{ item }}
        user: "{{ item }}"
        commands: /usr/local/bin/shopctl reload
      loop: [backup, games, mail, news]

    - name: Reserve room
      community.general.filesize:
        path: /var/lib/reserve-{{ item }}
        size: 4kB
      loop: [1, 2, 3, 4]

    - name: Read the groups
      community.general.read_csv:
        path: /etc/group
        delimiter: ":"
        fieldnames: [name, password, gid, members]
