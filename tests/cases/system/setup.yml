# lab: container 1
# runs: first
# prepare: mkdir -p /etc/ansible/facts.d && cd /etc/ansible/facts.d && printf '[a]\nKey = 1\n' >ini.fact && printf '#!/bin/sh\necho [1]\n' >run.fact && chmod +x run.fact
# prepare: printf 'search a b\nnameserver 127.0.0.1\noptions ndots:2 rotate\n' >/etc/resolv.conf; echo '127.0.1.1 host1.lab.test host1' >/etc/hosts
- hosts: all
  become: true
  gather_facts: true
  vars:
    stable: [all_ipv4_addresses, default_ipv4, distribution, distribution_major_version, distribution_release, dns,
      domain, effective_user_id, fqdn, hostname, is_chroot, ansible_local, lsb, nodename, os_family, pkg_mgr, python,
      python_version, service_mgr, system, user_dir, user_gecos, user_id, user_shell, user_uid,
      virtualization_role, virtualization_type]
  tasks:
    - name: Write down the facts that are the same on every machine
      copy:
        dest: /srv/facts
        content: "{% for name in stable %}{{ name }}={{ ansible_facts[name] | to_json(sort_keys=true) }}\n{% endfor %}"
    - assert:
        that:
          - ansible_facts.interfaces is superset(['eth0', 'lo'])
          - ansible_facts.eth0.ipv4 == dict(address='10.77.0.1', broadcast='', netmask='255.255.255.0', network='10.77.0.0', prefix='24')
          - ansible_facts.date_time.iso8601 is match('20..-..-..T..:..:..Z') and ansible_facts.date_time.tz == 'UTC'
          - ansible_facts.date_time.iso8601_micro | length == 27 and ansible_facts.date_time.epoch | int > 1700000000
          - ansible_facts.memtotal_mb >= ansible_facts.memfree_mb > 0 and ansible_facts.processor_vcpus >= 1
          - ansible_facts.machine_id | length == 32 and ansible_facts.env.HOME == '/root'
          - ansible_facts.ssh_host_key_ed25519_public is match('AAAA')
          - ansible_facts.systemd.version == 247
          - ansible_facts.mounts | rejectattr('mount', 'match', '/') | list == []
    - name: A filter
      setup: {filter: [ansible_user_?id, os_family]}
      register: result
    - assert:
        that:
          - result.ansible_facts | reject('match', 'disc') | sort == ['ansible_os_family', 'ansible_user_gid', 'ansible_user_uid']
    - name: A subset
      setup: {gather_subset: "!all,!min,virtual"}
      register: result
    - assert:
        that:
          - "'ansible_virtualization_type' in result.ansible_facts and 'ansible_user_id' not in result.ansible_facts"
    - name: The least
      setup: {gather_subset: "!all"}
      register: result
    - assert:
        that:
          - "'ansible_mounts' not in result.ansible_facts and 'ansible_user_id' in result.ansible_facts"
    - name: An unknown subset
      setup: {gather_subset: nonsense}
      ignore_errors: true
