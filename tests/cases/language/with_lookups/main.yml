# Each with_ form loops over what its lookup returns.
# runs: first
- hosts: all
  gather_facts: false
  vars:
    teams: [{ name: a, members: [x, y] }, { name: b, members: [z] }]
    seen: []
  tasks:
    - { name: items, set_fact: &keep { seen: "{{ seen + [item] }}" }, with_items: [1, [2, [3]]] }
    - { name: items of a string, set_fact: *keep, with_items: alone }
    - { name: list, set_fact: *keep, with_list: [[4, 5]] }
    - { name: dict, set_fact: *keep, with_dict: { k: v } }
    - { name: nested, set_fact: *keep, with_nested: [[a, b], [1]] }
    - { name: together, set_fact: *keep, with_together: [[a, b], [1]] }
    - { name: indexed_items, set_fact: *keep, with_indexed_items: [p] }
    - { name: sequence, set_fact: *keep, with_sequence: start=2 end=4 stride=2 format=n%02d }
    - name: So far
      assert:
        that: >-
          seen == [1, 2, [3], 'alone', [4, 5], {'key': 'k', 'value': 'v'}, ['a', 1], ['b', 1],
                   ['a', 1], ['b', none], [0, 'p'], 'n02', 'n04']
    - name: subelements
      assert: { that: "item.0.name ~ item.1 in ['ax', 'ay', 'bz']" }
      with_subelements: ["{{ teams }}", members]
    - { name: fileglob, assert: { that: "item == playbook_dir ~ '/files/one.txt'" }, with_fileglob: "*.txt" }
    - { name: file, assert: { that: "item == 'one'" }, with_file: [one.txt] }
    - { name: first_found, assert: { that: "item | basename == 'one.txt'" }, with_first_found: [none.txt, one.txt] }
    - { name: first_found finds nothing, fail: , with_first_found: [{ files: [none.txt], skip: true }] }
    - { name: lines, assert: { that: "item in ['1', '2']" }, with_lines: seq 2 }
    - { name: inventory_hostnames, assert: { that: "item == 'host1'" }, with_inventory_hostnames: master }
