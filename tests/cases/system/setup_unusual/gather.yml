- shell: "{{ item.change }}"
- setup: {gather_subset: "!min,network"}
  register: gathered
- name: Write down the default routes
  copy:
    dest: /srv/facts-{{ item.name }}
    content: |
      {{ item.name }} {{ gathered.ansible_facts.ansible_default_ipv4 | to_json(sort_keys=true) }}
      {{ item.name }} {{ gathered.ansible_facts.ansible_default_ipv6 | to_json(sort_keys=true) }}
