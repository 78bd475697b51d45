# no_log hides output, but not the registered result.
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - { name: Hidden, command: echo secret, no_log: true, register: hidden }
    - { name: Hidden items, command: "echo {{ item }}", loop: [one, two], no_log: "{{ true }}", register: hidden_items }
    - { name: A hidden failure, fail: { msg: secret }, no_log: true, ignore_errors: true, register: failure }
    - name: Results
      assert: { that: ["hidden.stdout == 'secret'", "hidden_items.results[1].stdout == 'two'", "failure.msg == 'secret'"] }
