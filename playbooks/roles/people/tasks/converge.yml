- name: Make the people's accounts
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: people.enrol
    request:
      listed: "{{ cluster.people.listed }}"
      ids: "{{ cluster.people.ids }}"
      check: "{{ ansible_check_mode }}"
  register: people_enrolled
  changed_when: people_enrolled.rc == 0 and (people_enrolled.stdout | from_json).changed
  check_mode: false

- name: Give the people their access, and take it from those who have left
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: people.admit
    fresh_keys: >-
      {{ dict(cluster.selected | zip(cluster.selected | map('extract', hostvars, ['people_enrolled', 'stdout'])
                                     | map('from_json') | map(attribute='public'))) }}
    request:
      listed: "{{ cluster.people.listed }}"
      ids: "{{ cluster.people.ids }}"
      node_keys: >-
        {{ master_record.options.people.node_keys | default({}) | combine(fresh_keys)
           | dict2items | selectattr('key', 'in', cluster.order) | items2dict }}
      nodes: "{{ cluster.order | map('extract', cluster.nodes) | list }}"
      check: "{{ ansible_check_mode }}"
  register: people_admitted
  changed_when: people_admitted.rc == 0 and (people_admitted.stdout | from_json).changed
  check_mode: false

- name: Give every node the others' host keys
  ansible.builtin.blockinfile:
    path: /etc/ssh/ssh_known_hosts
    block: "{{ lookup('template', 'known_hosts.j2') }}"
    marker: "# {mark} distgl"
    create: true
    mode: "0644"

# The master goes first, as the workers see its workspace.
- name: Open the master's workspace and venv to the people
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: commons.share
    request:
      names: "{{ cluster.people.listed | map(attribute='name') | list }}"
      is_master: true
      check: "{{ ansible_check_mode }}"
  register: opened_on_master
  changed_when: opened_on_master.rc == 0 and (opened_on_master.stdout | from_json).changed
  check_mode: false
  when: inventory_hostname == master_name

- name: Open the workers' too
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: commons.share
    request:
      names: "{{ cluster.people.listed | map(attribute='name') | list }}"
      is_master: false
      check: "{{ ansible_check_mode }}"
  register: opened_on_worker
  changed_when: opened_on_worker.rc == 0 and (opened_on_worker.stdout | from_json).changed
  check_mode: false
  when: inventory_hostname != master_name

- name: Warn about the people
  ansible.builtin.debug:
    msg: "WARNING: {{ said | join('\nWARNING: ') }}"
  vars:
    said: >-
      {{ [people_admitted, opened_on_master, opened_on_worker] | selectattr('stdout', 'defined')
         | map(attribute='stdout') | map('from_json') | map(attribute='warnings') | flatten }}
  when: said | length > 0
