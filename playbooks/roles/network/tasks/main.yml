# Lets the nodes find and reach each other.

- name: Keep cloud-init from rewriting /etc/hosts
  ansible.builtin.copy:
    dest: /etc/cloud/cloud.cfg.d/99-distgl.cfg
    content: "manage_etc_hosts: false\n"
    mode: "0644"
  when: survey.cloud_init

- name: Read /etc/hosts
  ansible.builtin.slurp:
    src: /etc/hosts
  loop: "{{ acts_for }}"
  delegate_to: "{{ item }}"
  register: hosts_files

- name: Give each node's name its cluster address
  ansible.builtin.template:
    src: hosts.j2
    dest: /etc/hosts
    mode: "0644"
    unsafe_writes: true # In a container the file is a bind mount, which cannot be replaced.
  vars:
    target: "{{ item }}"
    lines: "{{ (hosts_files.results[position].content | b64decode).splitlines() }}"
  loop: "{{ acts_for }}"
  loop_control:
    index_var: position
  delegate_to: "{{ item }}"

# User data outranks cloud.cfg.d. Where cloud-init writes /etc/hosts, it leaves this word in a comment.
- name: Give cloud-init's template the same names
  ansible.builtin.copy:
    src: /etc/hosts
    remote_src: true
    dest: /etc/cloud/templates/hosts.debian.tmpl
    mode: "0644"
  loop: "{{ acts_for }}"
  loop_control:
    index_var: position
  delegate_to: "{{ item }}"
  when:
    - (survey if item == inventory_hostname else master_survey).cloud_init
    - "'manage_etc_hosts' in hosts_files.results[position].content | b64decode"

- name: Let the other nodes through ufw
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: firewall.admit
    request:
      addresses: "{{ cluster.order | reject('eq', item) | map('extract', cluster.nodes, 'address') | list }}"
      check: "{{ ansible_check_mode }}"
  loop: "{{ acts_for }}"
  delegate_to: "{{ item }}"
  when: (survey if item == inventory_hostname else master_survey).ufw
  register: admitted
  changed_when: admitted.rc == 0 and (admitted.stdout | from_json).changed
  check_mode: false

# A later run with a limit takes the other nodes from here.
- name: Record the nodes on the master
  ansible.builtin.copy:
    dest: "{{ state_folder }}/users/{{ master_survey.user }}/nodes.json"
    content: "{{ {'version': 1, 'nodes': seen} | to_nice_json }}\n"
    mode: "0644"
  vars:
    seen: "{{ cluster.nodes | dict2items | selectattr('value.uid', 'defined') | items2dict }}"
  delegate_to: "{{ master_name }}"
  run_once: true
