# when, changed_when, failed_when, ignore_errors and what register keeps.
# runs: first
- hosts: all
  gather_facts: false
  vars: { three: 3, words: [a, b], flag: "yes" }
  tasks:
    - { name: All of a list, debug: , when: [three == 3, "'a' in words", flag | bool] }
    - { name: A list stops at the first false, fail: , when: [nothing is defined, nothing.deep == 1], register: skipped }
    - { name: A YAML boolean, fail: , when: no }
    - { name: Arguments of a skipped task are not templated, debug: { msg: "{{ nothing }}" }, when: false }
    - { name: An undefined condition fails, debug: , when: nothing == 1, ignore_errors: true, register: undefined_condition }
    - name: Decide from the result
      command: sh -c 'echo one; echo two; echo oops >&2; exit 1'
      register: decided
      changed_when: "'three' in decided.stdout"
      failed_when: [decided.rc != 0, "'fatal' in decided.stderr"]
    - name: Fail a success
      command: "true"
      register: forced
      failed_when: forced.rc == 0
      ignore_errors: "{{ three == 3 }}"
    - { name: Never fail, fail: , failed_when: false, register: calm }
    - { name: A broken changed_when fails, debug: , changed_when: nothing.rc == 1, ignore_errors: true, register: broken }
    - name: Results
      assert:
        that:
          - skipped is skipped and skipped is not changed and skipped is not failed
          - skipped.skip_reason == 'Conditional result was False'
          - skipped.false_condition == 'nothing is defined'
          - undefined_condition is failed
          - decided is success and decided is not changed and decided.rc == 1
          - decided.stdout_lines == ['one', 'two'] and decided.stderr_lines == ['oops']
          - decided.failed_when_result is false
          - forced is failed and forced is changed and forced.failed_when_result
          - calm is success and calm.failed is false
          - broken is failed
