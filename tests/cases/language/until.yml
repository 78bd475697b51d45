# until, retries and delay.
# runs: first
- hosts: all
  gather_facts: false
  tasks:
    - name: Succeed at the third attempt
      shell: echo x >> /tmp/third; wc -l < /tmp/third
      register: third
      until: third.stdout | int == 3
      retries: 5
      delay: 0
    - name: Run out of retries
      shell: echo x >> /tmp/never
      register: never
      until: false
      retries: "{{ 1 + 1 }}"
      delay: 0
      ignore_errors: true
    - name: Without until, retry until it succeeds
      shell: echo x >> /tmp/plain; test $(wc -l < /tmp/plain) = 2
      register: plain
      retries: 4
      delay: 0
    - name: Three retries by default
      shell: echo x >> /tmp/default
      until: false
      delay: 0
      ignore_errors: true
    - name: Each item has its own attempts
      shell: echo x >> /tmp/item{{ item }}; wc -l < /tmp/item{{ item }}
      loop: [1, 2]
      register: each
      until: [each is success, each.stdout | int == item]
      delay: 0
    - name: Results
      assert:
        that:
          - third.attempts == 3 and plain.attempts == 2
          - never is failed and never.attempts == 2
          - each.results | map(attribute='attempts') | list == [1, 2]
