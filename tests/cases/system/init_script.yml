# runs: first
# probe: service cron status
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Each state
      service: {name: cron, state: "{{ item }}", use: service}
      loop: [stopped, started, started, restarted]
