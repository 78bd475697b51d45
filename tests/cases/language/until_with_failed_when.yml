# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - name: Run out of retries, which failed_when forgives
      command: "true"
      register: tried
      until: false
      retries: 1
      delay: 0
      failed_when: false

    - name: It has not failed
      assert:
        that: [tried is not failed, tried.attempts == 1]
