# lab: light 2
# runs: first
# env: ANSIBLE_SHOW_CUSTOM_STATS=true
- hosts: all
  gather_facts: false
  tasks:
    - set_stats: { data: { count: 1, names: [a], text: x, nested: { a: 1 } } }
      register: result
    - assert:
        that:
          - result.ansible_stats.data.count == 1 and result.ansible_stats.aggregate and not result.ansible_stats.per_host
    - { set_stats: { data: { count: 10, nested: { b: 2 } } }, run_once: true }
    - { name: Another type, set_stats: { data: { count: text } } }
    - { set_stats: { data: { text: replaced }, aggregate: false } }
    - { set_stats: { data: { own: "{{ item }}" }, per_host: true }, loop: [1, 2] }
    - { set_stats: { data: { shared: 5 }, per_host: true }, run_once: true }
    - { name: No name, set_stats: { data: { "a b": 1 } }, ignore_errors: true }
