- block:
    - include_role: { name: typed }
      vars: { size: "{{ item.size }}", mode: "{{ item.mode }}", peers: "{{ item.peers }}" }
  rescue:
    - { name: Refused, assert: { that: ansible_failed_result.argument_errors | length == 1 } }
