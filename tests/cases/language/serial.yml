# serial makes batches; handlers and run_once go by batch.
# lab: light 4
# runs: first
- name: Growing batches
  hosts: all
  gather_facts: false
  serial: [1, 50%]
  tasks:
    - name: The batch
      assert:
        that:
          - ansible_play_batch in [['host1'], ['host2', 'host3'], ['host4']]
          - ansible_play_hosts | length == 4
      changed_when: true
      notify: Per batch
    - { name: Once per batch, debug: , run_once: true }
  handlers:
    - { name: Per batch, debug: }
- name: A number, in reverse
  hosts: all
  gather_facts: false
  serial: "{{ 1 + 2 }}"
  order: reverse_sorted
  tasks:
    - { name: Visit, debug: }
- name: A small share is still one host
  hosts: host1:host2
  gather_facts: false
  serial: 10%
  tasks:
    - { name: Visit, debug: }
