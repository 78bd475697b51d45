# Under the free strategy, host2 finishes while host1 is still in the first task.
# lab: light 2 --share /shared
# runs: first
# order: any
- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Wait for the other host's last task
      shell: until test -e /shared/host2; do sleep 0.1; done
      timeout: 120
      when: inventory_hostname == 'host1'
    - block:
        - { name: Fail, fail: }
      rescue:
        - { name: Rescue, debug: }
    - name: Last task
      command: touch /shared/{{ inventory_hostname }}
      notify: Handler
  handlers:
    - { name: Handler, debug: }
