# The built-in filters leave the schemes that they lack to Ansible.
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - assert:
        that:
          - ('a' | hash('sha3_256')).startswith('80084bf2fba02475')
          - ('a' | password_hash(hashtype='md5', salt='saltsalt')).startswith('$1$')
