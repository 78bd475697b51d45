- hosts: all
  gather_facts: false
  become: false
  strategy: ansible.builtin.linear
  connection: distgl_link
  tasks:
    - distgl_serve:
