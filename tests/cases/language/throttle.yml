# With throttle, hosts take turns: a second mkdir at the same time would fail.
# lab: light 3 --share /shared
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - name: One at a time
      shell: mkdir /shared/lock && sleep 0.5 && rmdir /shared/lock
      throttle: 1
    - name: Otherwise all at once
      shell: touch /shared/{{ inventory_hostname }}; until test $(ls /shared | wc -l) = 3; do sleep 0.1; done
      timeout: 120
