# Bridges, aliases, several addresses, odd routes and odd mounts. The addresses that follow from a
# random MAC address are turned off.
# runs: first
# ignore: /srv/*
# probe: cat /srv/facts-*
# prepare: mkdir -p /srv/source/below '/srv/a b' /srv/bound /srv/twice; mount -t tmpfs /disk /srv/source; mkdir /srv/source/below
# prepare: mount --bind /srv/source '/srv/a b'; mount --bind /srv/source/below /srv/bound; mount -t tmpfs /under /srv/twice; mount -t tmpfs /over /srv/twice
# prepare: ip link add br-ex address 02:00:00:00:01:01 type bridge; ip link add v-a address 02:00:00:00:01:02 type veth peer name v-b address 02:00:00:00:01:03
# prepare: for name in br-ex v-a v-b; do ip link set $name addrgenmode none; ip link set $name up; done; ip link set v-a master br-ex
# prepare: ip addr add 10.60.0.1/24 brd + dev br-ex; ip addr add 10.60.0.2/24 dev br-ex; ip addr add 10.61.0.1/16 dev br-ex
# prepare: ip addr add 10.60.0.3/24 dev br-ex label br-ex:1; ip addr add 192.0.2.9/24 dev br-ex label br-ex:vip; ip addr add 10.8.0.1 peer 10.8.0.2/30 dev br-ex
# prepare: ip addr add 2001:db8::5/64 dev v-b nodad; ip addr add fd00::5/64 dev v-b nodad; ip addr add 10.99.0.1/32 dev lo; ip route add local 10.200.0.0/24 dev lo
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - include_tasks: gather.yml
      loop:
        - {name: 1-no-default, change: ip route flush default}
        - {name: 2-from-an-alias, change: ip route add default via 192.0.2.254; ip -6 route add default via 2001:db8::1}
        - {name: 3-from-another-interface, change: ip route replace default via 10.60.0.254 src 10.99.0.1}
      loop_control: {label: "{{ item.name }}"}
    - setup: {gather_subset: "!min,hardware,network"}
    - name: Write down the rest
      copy:
        dest: /srv/facts-4-rest
        content: |
          {% for name in ['br_ex', 'br_ex_1', 'br_ex_vip', 'v_a', 'v_b', 'lo'] %}
          {% for key, value in ansible_facts[name] | dictsort if key != 'speed' %}
          {{ name }}.{{ key }} {{ value | to_json(sort_keys=true) }}
          {% endfor %}
          {% endfor %}
          {{ ansible_facts.interfaces | sort }}
          {{ ansible_facts.all_ipv4_addresses | sort }}
          {{ ansible_facts.locally_reachable_ips.ipv4 }}
          {{ ansible_facts.locally_reachable_ips.ipv6 | reject('match', 'fe80') }}
          {% for mount in ansible_facts.mounts | selectattr('mount', 'match', '/srv') | sort(attribute='mount') %}
          {{ mount.mount }} {{ mount.device }} {{ mount.fstype }} {{ 'bind' in mount.options }} {{ mount.size_total > 0 }}
          {% endfor %}
