# runs: first
# probe: update-alternatives --query lab
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      alternatives: {name: lab, link: /usr/bin/lab, path: /bin/true}
      check_mode: true
    - name: A new name needs a link
      alternatives: {name: lab, path: /bin/true}
      ignore_errors: true
    - name: Select
      alternatives: {name: lab, link: /usr/bin/lab, path: /bin/true}
      loop: [first, again]
    - name: Register, with a follower
      alternatives:
        name: lab
        path: /bin/false
        priority: 70
        state: present
        subcommands: [{name: lab-too, link: /usr/bin/lab-too, path: /bin/ls}]
      loop: [first, again]
    - name: Let priorities decide
      alternatives: {name: lab, path: /bin/true, state: auto}
    - name: Remove
      alternatives: {name: lab, path: /bin/true, state: absent}
      loop: [first, again]
