all:
  hosts:
    direct:
    both:
  vars: {level: all, enabled: yes}
  children:
    outer:
      vars: {level: outer}
      children:
        inner:
          hosts:
            node[8:10]: {size: 0x10}
            both: {nested: {a: [1, 2]}}
            "10.0.0.1:2222":
          vars: {level: inner}
    zebra:
      hosts: both
      vars: {level: zebra}
apart:
  hosts:
    127.0.0.1: {ansible_connection: local}
  children:
    inner:
empty:
