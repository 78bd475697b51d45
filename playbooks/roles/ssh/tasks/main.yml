# Lets the master log in to every node, itself included, with no prompt.

- name: Create the SSH folder
  ansible.builtin.file:
    path: "{{ (survey if item == inventory_hostname else master_survey).home }}/.ssh"
    state: directory
    mode: "0700"
  loop: "{{ acts_for }}"
  delegate_to: "{{ item }}"

- name: Prepare the master
  delegate_to: "{{ master_name }}"
  run_once: true
  block:
    # A key of its own: the user's may have a passphrase, or open other machines.
    - name: Make the master's key
      ansible.builtin.command:
        argv:
          - sh
          - -ec
          # ssh-keygen writes in place, and an empty key from a killed run would stay for ever.
          - |
            rm -f "$0.new" "$0.new.pub"
            ssh-keygen -q -t ed25519 -N "" -C "" -f "$0.new"
            sync "$0.new" "$0.new.pub"
            mv "$0.new.pub" "$0.pub"
            mv "$0.new" "$0"
          - "{{ master_key }}"
        creates: "{{ master_key }}"
        expand_argument_vars: false

    - name: Read the master's key
      ansible.builtin.command:
        argv: [ssh-keygen, -y, -f, "{{ master_key }}"]
        expand_argument_vars: false
      register: public_key
      changed_when: false
      failed_when: public_key.rc != 0 and not ansible_check_mode
      check_mode: false

    - name: Give the master the nodes' host keys
      ansible.builtin.blockinfile:
        path: /etc/ssh/ssh_known_hosts
        block: "{{ lookup('template', 'known_hosts.j2') }}"
        marker: "# {mark} distgl"
        create: true
        mode: "0644"
      become: true

    - name: Tell the master how to log in
      ansible.builtin.blockinfile:
        path: "{{ master_survey.home }}/.ssh/config"
        block: "{{ lookup('template', 'ssh_config.j2') }}"
        marker: "# {mark} distgl"
        create: true
        mode: "0600"

- name: Accept the master's key
  ansible.builtin.lineinfile:
    path: "{{ survey.home }}/.ssh/authorized_keys"
    line: "{{ public_key.stdout.split()[:2] | join(' ') }} distgl-master"
    regexp: " distgl-master$"
    create: true
    mode: "0600"
