# Each task must see what the one before changed: on the same host, by delegation, and through a shared folder.
# lab: light 2 --share /shared
# runs: first second
- hosts: all
  gather_facts: false
  tasks:
    - { name: Start clean, file: { path: "{{ item }}", state: absent }, loop: [/tmp/a, /tmp/b, /tmp/b] }
    - { name: Write, copy: { dest: /tmp/a, content: "one\n" } }
    - { name: Edit, lineinfile: { path: /tmp/a, line: "{{ item }}" }, loop: [two, two, one] }
    - { name: A quiet command writes, shell: echo three >> /tmp/a, changed_when: false }
    - { name: Already there, lineinfile: { path: /tmp/a, line: three } }
    - { name: Write by delegation, command: touch /tmp/b, delegate_to: host2, when: inventory_hostname == 'host1' }
    - { name: Seen by its host, stat: { path: /tmp/b }, register: b, failed_when: "b.stat.exists != (inventory_hostname == 'host2')" }
    - { name: Empty the shared file, shell: ": > /shared/c", run_once: true }
    - { name: One host writes it, copy: { dest: /shared/c, content: "shared\n" }, when: inventory_hostname == 'host2' }
    - { name: The other finds it done, copy: { dest: /shared/c, content: "shared\n" } }
