# Gives every kind of event that `play --json` has.
- name: Nobody
  hosts: absent
  gather_facts: false
  tasks: []

- name: Everything
  hosts: host1
  gather_facts: false
  tasks:
    - { name: Write, copy: { content: "new\n", dest: /tmp/note }, notify: Notice }
    - { name: Loop, command: "echo {{ item }}", loop: [a] }
    - { name: Skip, debug: {}, when: false }
    - { name: Delegate, ping: {}, delegate_to: host2 }
    - { name: Retry, command: "false", register: tried, until: tried.rc == 0, retries: 1, delay: 0, ignore_errors: true }
    - { name: Wait, shell: echo out; echo err >&2, async: 300, poll: 1 }
    - { name: Leave, shell: echo out; echo err >&2; exit 3, async: 300, poll: 0, register: left }
    - name: Ask
      async_status: { jid: "{{ left.ansible_job_id }}" }
      register: asked
      until: asked.finished
      retries: 300
      delay: 1
      failed_when: false
    - { name: Include, include_tasks: included.yml }
    - meta: flush_handlers
    - { name: Fail, fail: { msg: on purpose } }
  handlers:
    - { name: Notice, debug: { msg: noticed } }
