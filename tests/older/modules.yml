# Reaches the executor's calls, and each script that a module sends.
- hosts: all
  become: true
  tasks:
    - assert: { that: ansible_facts.python_version.startswith(expected_python ~ '.') }
    - file: { path: "/srv/{{ item }}", state: directory, mode: "0755" }
      loop: [packed, unpacked]
    - copy: { content: "first\n", dest: /srv/packed/note }
    - lineinfile: { path: /srv/packed/note, line: second }
    - { slurp: { src: /srv/packed/note }, register: note }
    - { find: { paths: /srv/packed }, register: found }
    - { stat: { path: /srv/packed/note }, register: status }
    - shell: tar -C /srv/packed -czf /srv/packed.tgz note
    - unarchive: { src: /srv/packed.tgz, dest: /srv/unpacked, remote_src: true }
    - get_url: { url: "http://10.77.0.254/files/page.txt", dest: /srv/page.txt }
    - { uri: { url: "http://10.77.0.254/files/page.txt", return_content: true }, register: page }
    - wait_for: { port: 22 }
    - user: { name: ada }
    - { command: id -un, become_user: ada, register: who }
    - apt: { name: lab-hello, update_cache: true, policy_rc_d: 101 }
    - package_facts:
    - { command: echo later, async: 300, poll: 1, register: later }
    - assert:
        that:
          - note.content | b64decode == "first\nsecond\n"
          - found.matched == 1 and status.stat.size == 13
          - page.content == "served\n"
          - who.stdout == "ada" and later.stdout == "later"
          - "'lab-hello' in ansible_facts.packages"
