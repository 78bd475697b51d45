# loop and loop_control.
# runs: first
- hosts: all
  gather_facts: false
  vars:
    users: [{ name: ann, id: 1 }, { name: bob, id: 2 }]
  tasks:
    - name: Items, one skipped
      command: echo {{ item }}
      loop: [a, b, c]
      when: item != 'b'
      register: echoed
    - { name: No items, fail: , loop: [], register: empty }
    - { name: All skipped, fail: , loop: [1, 2], when: false, register: none_ran }
    - { name: A failure does not stop the loop, fail: , loop: [1, 2, 3], when: item != 2, ignore_errors: true, register: failing }
    - { name: An undefined list behind a false condition, fail: , loop: "{{ nothing }}", when: nothing is defined }
    - { name: A string is no list, debug: , loop: "{{ 'abc' }}", ignore_errors: true, register: not_a_list }
    - name: A fact grows item by item
      set_fact: { names: "{{ names | default([]) + [index ~ user.name] }}" }
      loop: "{{ users }}"
      loop_control: { loop_var: user, index_var: index, label: "{{ user.name }}", pause: 0.1 }
      register: grown
    - name: Lists are not flattened
      assert: { that: item | length == 2 }
      loop: [[1, 2], [3, 4]]
    - name: Extended information
      assert:
        that:
          - ansible_loop.index == ansible_loop.index0 + 1 and ansible_loop.length == 3
          - ansible_loop.revindex == 4 - ansible_loop.index and ansible_loop.revindex0 == 3 - ansible_loop.index
          - ansible_loop.first == (item == 'x') and ansible_loop.last == (item == 'z')
          - ansible_loop.allitems == ['x', 'y', 'z'] and ansible_loop_var == 'item'
          - item != 'y' or (ansible_loop.previtem == 'x' and ansible_loop.nextitem == 'z')
      loop: [x, y, z]
      loop_control: { extended: true }
    - name: Leave early
      debug:
      loop: [1, 2, 3]
      loop_control: { break_when: item == 2 }
    - name: The register holds the current item, and task variables see it
      command: echo {{ double }}
      vars: { double: "{{ item * 2 }}" }
      loop: [1, 2]
      register: current
      changed_when: current.stdout == '4'
    - name: An item sees the result of the one before
      command: echo {{ item }}
      loop: [1, 2]
      register: previous
      when: previous.stdout | default('') != '1'
    - name: Results
      assert:
        that:
          - echoed is changed and echoed.results | map(attribute='item') | list == ['a', 'b', 'c']
          - echoed.results[0].stdout == 'a' and echoed.results[1] is skipped
          - echoed.results[0].ansible_loop_var == 'item'
          - empty is skipped and empty.results == []
          - none_ran is skipped and none_ran.results | length == 2
          - failing is failed and failing.results | select('failed') | list | length == 2
          - not_a_list is failed
          - names == ['0ann', '1bob'] and grown.results[1].user.id == 2 and grown.results[1].index == 1
          - item is undefined and user is undefined
