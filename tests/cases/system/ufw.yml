# runs: first
# prepare: apt-get update -qq && apt-get install -y --no-install-recommends ufw
# probe: ufw show added
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      community.general.ufw: {rule: allow, port: 22, proto: tcp}
      check_mode: true
    - name: Allow
      community.general.ufw: {rule: allow, port: 22, proto: tcp, comment: a b}
      loop: [first, again]
    - name: Insert
      ufw: {rule: deny, src: 10.9.0.0/16, insert: 0, insert_relative_to: first-ipv4}
      loop: [first, again]
    - name: On an interface
      ufw: {rule: limit, direction: in, interface: eth0, to_port: "6000:6007", proto: udp, log: true}
    - name: Forwarded
      ufw: {rule: allow, route: true, interface_in: eth0, interface_out: eth1}
    - name: Delete
      ufw: {rule: allow, port: 22, proto: tcp, delete: true}
      loop: [first, again]
    - name: Policy as it is
      ufw: {default: deny}
    - name: State as it is
      ufw: {state: disabled}
