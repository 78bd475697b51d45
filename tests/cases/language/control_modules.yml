# debug, assert, fail, set_fact and pause.
# runs: first
- hosts: all
  gather_facts: false
  vars: { nested: { list: [1, 2] }, base: 1, key: dynamic }
  tasks:
    - { name: Default message, debug: , register: hello }
    - { name: A value keeps its type, debug: { msg: "{{ nested }}" }, register: typed }
    - { name: An expression, debug: { var: "nested.list[1]" }, register: shown }
    - { name: An undefined var is no failure, debug: { var: nothing } }
    - { name: Only when verbose, debug: { verbosity: 2 }, register: quiet }
    - { name: Holds, assert: { that: true, success_msg: fine, quiet: true }, register: held }
    - { name: Does not hold, assert: { that: [1 == 1, 1 == 2], fail_msg: "no {{ base }}" }, register: broken, ignore_errors: true }
    - { name: Default failure, fail: , register: failure, ignore_errors: true }
    - name: Facts are templated once, when set
      set_fact: { frozen: "{{ base + 1 }}", "{{ key }}_name": x, text: "007", word: "yes", listed: "{{ [base] }}" }
      register: facts
    - { name: As pairs, set_fact: base=10 other=true }
    - { name: A bad name, set_fact: { not-valid: 1 }, register: bad_name, ignore_errors: true }
    - { name: Pause, pause: { seconds: 1 }, register: paused }
    - { name: A prompt with no terminal, pause: { prompt: Go on }, register: prompted }
    - { name: Text from a host, command: "printf %s%s { '{ base }}'", register: from_host }
    - { name: Stays text, set_fact: { copied: "{{ from_host.stdout }}", marked: !unsafe "{{ base }}" } }
    - name: Results
      assert:
        that:
          - hello.msg == 'Hello world!' and typed.msg.list == [1, 2] and shown['nested.list[1]'] == 2
          - quiet is skipped and held.msg == 'fine'
          - broken.msg == 'no 1' and broken.assertion == '1 == 2' and broken.evaluated_to is false
          - failure.msg == 'Failed as requested from task'
          - frozen == 2 and dynamic_name == 'x' and text == '007' and word == 'yes' and listed == [1]
          - facts.ansible_facts.frozen == 2 and facts is not changed
          - base == '10' and other | bool and bad_name is failed
          - paused.delta >= 1 and prompted.user_input == ''
          - copied | length == 10 and marked == copied
