# async with and without polling, async_status, and a task's timeout.
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - { name: Poll until done, command: echo polled, async: 120, poll: 1, register: polled }
    - name: Leave it running
      shell: until test -e /tmp/go; do sleep 0.1; done; echo released
      async: 300
      poll: 0
      register: job
    - { name: It still runs, async_status: { jid: "{{ job.ansible_job_id }}" }, register: early }
    - { name: Release it, command: touch /tmp/go }
    - name: Wait for it
      async_status: { jid: "{{ job.ansible_job_id }}" }
      register: late
      until: late is finished
      retries: 120
      delay: 1
    - { name: Forget it, async_status: { jid: "{{ job.ansible_job_id }}", mode: cleanup } }
    - { name: An unknown job, async_status: { jid: "{{ job.ansible_job_id }}" }, ignore_errors: true, register: unknown }
    - { name: Too slow for async, command: sleep 600, async: 1, poll: 1, ignore_errors: true, register: slow }
    - { name: Too slow for timeout, command: sleep 600, timeout: 1, ignore_errors: true, register: timed_out }
    - name: Results
      assert:
        that:
          - polled is finished and polled.stdout == 'polled'
          - job is started and job is not finished and early is not finished
          - late.stdout == 'released' and late.rc == 0
          - unknown is failed and slow is failed and timed_out is failed
