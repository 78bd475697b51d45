# runs: first
# prepare: apt-get update -qq && apt-get install -y --no-install-recommends iptables
# ignore-content: /srv/results
# probe: cat /srv/results
# probe: for table in filter nat mangle; do iptables -t $table -S; done; ip6tables -S
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      iptables: {chain: INPUT, protocol: tcp, destination_port: 1, jump: DROP}
      check_mode: true
    - name: Rules
      iptables: "{{ item.1 }}"
      loop: "{{ ['first', 'again'] | product(rules) }}"
      loop_control: {label: "{{ item.0 }}"}
      register: added
      vars:
        rules:
          - {chain: INPUT, protocol: tcp, destination_port: 29500, source: 10.9.0.0/16, jump: ACCEPT, comment: two words}
          - {chain: INPUT, ctstate: "ESTABLISHED,RELATED", jump: ACCEPT, action: insert, wait: 5}
          - {chain: INPUT, in_interface: "!eth0", protocol: udp, source_port: "7:9", jump: DROP, action: insert, rule_num: 2}
          - {chain: OUTPUT, out_interface: eth9, destination: "! 10.8.0.1", jump: ACCEPT}
          - {chain: INPUT, protocol: tcp, destination_port: 23, syn: negate, jump: DROP}
          - {chain: INPUT, protocol: tcp, source: 10.8.0.1, tcp_flags: {flags: ALL, flags_set: [ACK, RST]}, jump: DROP}
          - {chain: INPUT, protocol: tcp, destination_port: 24, reject_with: tcp-reset}
          - {chain: INPUT, protocol: icmp, icmp_type: echo-request, jump: ACCEPT}
          - {chain: INPUT, protocol: tcp, destination_port: 25, jump: ACCEPT, ip_version: both}
          - {chain: POSTROUTING, table: nat, source: 10.9.0.0/16, jump: SNAT, to_source: 10.77.0.1}
          - {chain: PREROUTING, table: nat, protocol: tcp, destination_port: 81, jump: DNAT, to_destination: "10.9.0.1:80"}
    - name: Rules that need more of the kernel, foreseen
      iptables: "{{ item }}"
      check_mode: true
      register: foreseen
      loop_control: {label: rule}
      loop:
        - {chain: INPUT, protocol: tcp, destination_ports: [80, "8081:8083"], match: [tcp], jump: ACCEPT}
        - {chain: INPUT, match: state, ctstate: [NEW], jump: ACCEPT}
        - {chain: INPUT, match: conntrack, ctstate: [NEW], jump: ACCEPT}
        - {chain: INPUT, src_range: 10.1.0.1-10.1.0.9, dst_range: 10.2.0.1-10.2.0.9, jump: ACCEPT}
        - {chain: INPUT, match: iprange, src_range: 10.1.0.1-10.1.0.9, jump: ACCEPT}
        - {chain: INPUT, match_set: admins, match_set_flags: src, jump: ACCEPT}
        - {chain: INPUT, match: set, match_set: "!admins", match_set_flags: "src,dst", jump: ACCEPT}
        - {chain: INPUT, limit: 2/second, limit_burst: 20, log_prefix: "seen: ", log_level: info, jump: LOG}
        - {chain: INPUT, log_level: 4, jump: LOG, fragment: "yes"}
        - {chain: OUTPUT, uid_owner: "!0", gid_owner: "1", jump: ACCEPT}
        - {chain: OUTPUT, table: mangle, set_dscp_mark: 8, jump: DSCP}
        - {chain: OUTPUT, table: mangle, set_dscp_mark_class: CS1, jump: DSCP}
        - {chain: PREROUTING, table: mangle, jump: TEE, gateway: 10.9.0.1}
        - {chain: PREROUTING, table: nat, protocol: tcp, jump: REDIRECT, to_ports: 8600}
        - {chain: INPUT, ip_version: ipv6, protocol: icmpv6, icmp_type: 128, jump: ACCEPT}
        - {chain: INPUT, protocol: tcp, syn: match, goto: OTHER, set_counters: 1 2}
        - chain: OUTPUT
          protocol: tcp
          source: a
          destination: b
          match: [m]
          tcp_flags: {flags: [A], flags_set: [B]}
          jump: LOG
          gateway: c
          log_prefix: d
          log_level: 1
          to_destination: e
          destination_ports: [f]
          to_source: g
          goto: h
          in_interface: i
          out_interface: j
          fragment: k
          set_counters: l
          source_port: m
          destination_port: n
          to_ports: o
          set_dscp_mark: p
          syn: match
          ctstate: [q]
          src_range: r
          dst_range: s
          match_set: t
          match_set_flags: src
          limit: u
          limit_burst: v
          uid_owner: w
          gid_owner: x
          reject_with: y
          icmp_type: z
          comment: last
          wait: 1
    - name: Chains and policies
      iptables: "{{ item }}"
      register: others
      loop_control: {label: step}
      loop:
        - {chain: OWN, chain_management: true}
        - {chain: OWN, chain_management: true}
        - {chain: IMPLIED, chain_management: true, jump: ACCEPT, source: 10.7.0.1}
        - {chain: UNMANAGED}
        - {chain: OWN, jump: RETURN}
        - {chain: OWN, flush: true}
        - {chain: OWN, flush: true}
        - {chain: OWN, state: absent}
        - {chain: OWN, state: absent, chain_management: true}
        - {chain: OWN, state: absent, chain_management: true}
        - {chain: FORWARD, policy: DROP}
        - {chain: FORWARD, policy: DROP, numeric: true}
        - {chain: FORWARD, policy: DROP, ip_version: both}
        - {table: mangle, flush: true}
        - {chain: INPUT, protocol: icmp, icmp_type: echo-request, jump: ACCEPT, state: absent}
        - {chain: INPUT, protocol: icmp, icmp_type: echo-request, jump: ACCEPT, state: absent}
        - {chain: NOWHERE, jump: ACCEPT}
        - {chain: INPUT, jump: NOWHERE}
        - {chain: IMPLIED, policy: DROP}
        - {jump: ACCEPT}
        - {chain: INPUT, jump: TEE}
        - {chain: INPUT, log_prefix: a, jump: DROP}
        - {chain: INPUT, flush: true, policy: DROP}
      ignore_errors: true
    - name: Write down the results
      copy:
        dest: /srv/results
        content: |
          {% for result in added.results[:11] + foreseen.results + others.results if not result.failed %}
          {{ ['ip_version', 'table', 'chain', 'flush', 'rule', 'state', 'chain_management', 'wait'] | map('extract', result) | map('default', '-') | join('|') }}
          {% endfor %}
