# The order in which a module's name is looked up.
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - {ping: , register: own}
    - {ansible.legacy.ping: , register: legacy}
    - {ansible.builtin.ping: , register: builtin}
    - {ping: , collections: [acme.absent, acme.tools], register: listed}
    - {acme.tools.older.name: , register: redirected}
    - {acme.tools.moved_out: {data: native}, register: moved}
    - {configured: , register: configured}
    - {copy: {dest: /tmp/never, content: a}, register: copied}
    - assert:
        that:
          - own.ping == 'library' and legacy.ping == 'library' and builtin.ping == 'pong'
          - listed.ping == 'collection' and redirected.ping == 'collection'
          - moved.ping == 'native' and configured.ping == 'configured'
          - copied.ping == 'own copy'

- hosts: all
  gather_facts: false
  roles: [acme.tools.member]
  tasks:
    - assert: {that: in_role.ping == 'collection'}
