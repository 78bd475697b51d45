# sudo with a password, right, wrong and missing.
# runs: first
# prepare: echo 'ubuntu:open sesame' | chpasswd; echo 'ubuntu ALL=(ALL) ALL' > /etc/sudoers.d/ubuntu
# prepare: echo 'Defaults timestamp_timeout=0' >> /etc/sudoers.d/ubuntu
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - { name: Missing, command: touch /missing, ignore_errors: true }
    - { name: Wrong, command: touch /wrong, ignore_errors: true, vars: { ansible_become_password: guess } }
    - { name: Right, command: touch /right, vars: { ansible_become_password: open sesame } }
