# A task that fails is not `changed`, even if it changed something first. A command is.
- hosts: all
  gather_facts: false
  become: true
  ignore_errors: true
  tasks:
    - name: Add a user, then fail at the key
      user: { name: ada, skeleton: /srv, generate_ssh_key: true, ssh_key_type: nonsense }
      register: keyless

    - name: Write a setting, then fail to load it
      ansible.posix.sysctl: { name: no.such, value: 1, sysctl_file: /etc/sysctl.d/late.conf }
      register: unloaded

    - name: Run a command that fails
      command: "false"
      register: ran

    - assert:
        that:
          - keyless is failed and keyless is not changed
          - unloaded is failed and unloaded is not changed
          - ran is failed and ran is changed
      ignore_errors: false
      when: not ansible_check_mode
