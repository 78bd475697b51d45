# Lists that are long enough to be shared with the ones that they grew from.
- hosts: all
  gather_facts: false
  vars:
    word: late
    written: "{{ range(70) | list }}"
  tasks:
    - set_fact: { all: "{{ all | default([]) + ['n' ~ item] }}" }
      loop: "{{ range(100) | list }}"
    - set_fact: { left: "{{ all + ['l'] + [{'k': word}] }}", right: "{{ all + [1, [2]] }}" }
    - set_fact: { unique: "{{ unique | default(all) + [item] }}" }
      when: item not in unique | default(all)
      loop: [n5, new, new, newer]
    - assert:
        that:
          - all | length == 100 and all[0] == 'n0' and all[-1] == 'n99'
          - "left[99:] == ['n99', 'l', {'k': 'late'}] and right[99:] == ['n99', 1, [2]]"
          - unique[99:] == ['n99', 'new', 'newer']
          - (all + ['x'])[100] == 'x' and (all + ['x'])[99] == 'n99' and (all + ['x'])[101] is undefined
          - "'x' in all + ['x'] and 'x' not in all and (all + ['x']).index('x') == 100"
          - all + [] == all and (all + ['x'] + all) | length == 201 and (all + ['x']) | last == 'x'
          - (written + [70]) | sum == 2485
    - set_fact:
        changed: "{% set longer = all + ['x'] %}{% set _ = longer.append('y') %}{{ longer }}"
    - assert: { that: "changed[99:] == ['n99', 'x', 'y'] and all | length == 100" }
