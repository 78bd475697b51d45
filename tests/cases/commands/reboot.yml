# lab: container 1
# runs: check first
# ignore: /var/lib/systemd/* /tmp/* /var/tmp/*
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - slurp: { src: /proc/sys/kernel/random/boot_id }
      register: before
    - name: Reboot, with a probe that fails once
      reboot:
        test_command: test -e /run/probed || { touch /run/probed; false; }
      register: rebooted
    - slurp: { src: /proc/sys/kernel/random/boot_id }
      register: after
    - assert:
        that:
          - rebooted.rebooted
          - (before.content == after.content) == ansible_check_mode
    - name: Never the controller
      reboot: { reboot_command: /bin/true, reboot_timeout: 1 }
      delegate_to: localhost
      become: false
      ignore_errors: true
