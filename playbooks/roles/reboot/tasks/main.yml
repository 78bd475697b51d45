# Reboots every node for `restart`, and otherwise those that ask for it.

- name: See whether the node asks for a reboot
  ansible.builtin.stat:
    path: /var/run/reboot-required
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: reboot_request
  when: distgl_command != 'restart'

- name: Reboot
  when: distgl_command == 'restart' or reboot_request.stat.exists
  vars:
    master_is_server: "{{ master_survey.workspace.was_exported or cluster.serves_nfs }}"
    # The same boot id means the same kernel, so this also holds from a container on the node.
    runs_controller: >-
      {{ ansible_connection | default('ssh') == 'local'
         or survey.boot_id == lookup('file', '/proc/sys/kernel/random/boot_id', errors='ignore') }}
  block:
    - name: Spare the machine that this runs on
      ansible.builtin.debug:
        msg: "WARNING: {{ inventory_hostname }} is the machine that distgl runs on, so it is not rebooted; do that yourself"
      when: runs_controller

    # A worker whose NFS server has gone first stalls in its shutdown.
    # The module returns only once the node shows a new boot id.
    - name: Reboot the workers
      ansible.builtin.reboot:
        reboot_timeout: "{{ reboot_timeout }}"
      become: true
      when: not runs_controller and (inventory_hostname != master_name or not master_is_server)

    - name: Reboot the master
      ansible.builtin.reboot:
        reboot_timeout: "{{ reboot_timeout }}"
      become: true
      when: not runs_controller and inventory_hostname == master_name and master_is_server
