one: 1
lazy: "{{ late }}"
