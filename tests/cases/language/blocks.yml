# Failures inside block, rescue and always, and what a block hands down to its tasks.
# lab: light 2
# runs: first
# exit: 2
- hosts: all
  gather_facts: false
  tasks:
    - vars: { colour: red }
      block:
        - name: Fail on one host
          command: sh -c 'exit 3'
          when: inventory_hostname == 'host1'
        - name: Only the other goes on
          debug:
      rescue:
        - name: The failure is described
          assert:
            that:
              - ansible_failed_task.name == 'Fail on one host'
              - ansible_failed_task.action == 'command'
              - ansible_failed_result.rc == 3
              - colour == 'red'
      always:
        - name: Both get here
          debug:
    - name: A rescued host is still in the play
      assert: { that: ["ansible_play_hosts == ['host1', 'host2']", colour is undefined] }
    - block:
        - block:
            - { name: Inner failure, fail: }
          always:
            - { name: Inner always, debug: }
        - { name: Not reached, debug: }
      rescue:
        - block:
            - { name: Failure in a rescue, fail: }
          rescue:
            - { name: Rescue of a rescue, debug: }
    - name: The condition is tested for each task
      when: stop is undefined
      block:
        - { name: Turn it off, set_fact: { stop: true } }
        - { name: Skipped, fail: }
      always:
        - { name: Skipped too, fail: }
    - ignore_errors: true
      block:
        - { name: An ignored failure, fail: }
      rescue:
        - { name: Needs no rescue, debug: }
    - block:
        - { name: An undefined variable, debug: { msg: "{{ nothing }}" } }
      rescue:
        - { name: Can be rescued, debug: }
    - block:
        - { name: Fail for good, fail: , when: inventory_hostname == 'host2' }
      rescue:
        - { name: The rescue fails too, fail: }
        - { name: Rest of the rescue, debug: }
      always:
        - { name: Always after a failed rescue, debug: }
    - name: The failed host has left
      assert: { that: ["ansible_play_hosts == ['host1']", "ansible_play_hosts_all == ['host1', 'host2']"] }
- name: A later play
  hosts: all
  gather_facts: false
  tasks:
    - { name: Runs without the failed host, debug: }
