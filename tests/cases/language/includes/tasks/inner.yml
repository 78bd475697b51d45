- name: Pair with {{ outer }}
  set_fact: { pairs: "{{ pairs | default([]) + [outer ~ item] }}" }
  loop: [1, 2]
