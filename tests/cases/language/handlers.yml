# Handlers run once, in the order in which they are defined, on the hosts that notified them.
# lab: light 2
- hosts: all
  gather_facts: false
  vars:
    service: web
  pre_tasks:
    - name: Notify before the tasks
      debug:
      changed_when: true
      notify: Early
  tasks:
    - name: The handler of pre_tasks has run
      assert: { that: "trail == ['early']" }
    - name: Notify out of order, and twice
      debug:
      changed_when: true
      notify: [Second, First, Second]
    - name: An unchanged task notifies nothing
      debug:
      notify: Never
    - name: Only one host changes
      debug:
      changed_when: inventory_hostname == 'host2'
      notify: topic
    - meta: flush_handlers
    - name: Order of definition
      assert:
        that: trail == ['early', 'first', 'second', 'chained'] + (['a', 'b'] if inventory_hostname == 'host2' else [])
    - name: A real change notifies a handler with a templated name
      copy: { dest: /tmp/config, content: "one\n", mode: "0644" }
      notify: Restart web
    - name: One changed item is enough, and a flushed handler can run again
      debug:
      loop: [1, 2]
      changed_when: item == 2
      notify: First
    - name: A block's notify goes to its tasks
      notify: Conditional
      block:
        - name: Change in a block
          debug:
          changed_when: true
  post_tasks:
    - name: Handlers ran before post_tasks
      assert: { that: "trail[-1] == 'first'" }
  handlers:
    - name: Early
      set_fact: { trail: [early] }
    - name: First
      set_fact: { trail: "{{ trail + ['first'] }}" }
    - name: Second
      set_fact: { trail: "{{ trail + ['second'] }}" }
      changed_when: true
      notify: Chained
    - name: Chained
      set_fact: { trail: "{{ trail + ['chained'] }}" }
    - name: Never
      fail:
    - name: Listener a
      set_fact: { trail: "{{ trail + ['a'] }}" }
      listen: topic
    - name: Listener b
      set_fact: { trail: "{{ trail + ['b'] }}" }
      listen: [other, topic]
    - name: Restart {{ service }}
      shell: echo restarted >> /tmp/restarts
    - name: Conditional
      debug:
      when: inventory_hostname == 'host1'
