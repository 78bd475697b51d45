# The commonly used facts, under both spellings.
# runs: first
# prepare: mkdir -p /etc/ansible/facts.d; printf '[disk]\nsize=3\n' > /etc/ansible/facts.d/site.fact
- name: Not gathered
  hosts: all
  gather_facts: false
  tasks:
    - assert: { that: ["ansible_facts == {}", ansible_hostname is undefined] }
- name: Gathered
  hosts: all
  vars: { ansible_os_family: from the play }
  tasks:
    - name: Values
      assert:
        that:
          - ansible_hostname == 'host1' and ansible_facts.hostname == 'host1' and ansible_nodename == 'host1'
          - ansible_distribution == 'Debian' and ansible_distribution_release == 'bullseye'
          - ansible_facts['distribution_major_version'] == '11' and ansible_facts.os_family == 'Debian'
          - ansible_os_family == 'from the play'
          - ansible_system == 'Linux' and ansible_architecture == 'x86_64' and ansible_pkg_mgr == 'apt'
          - ansible_user_id == 'ubuntu' and ansible_user_uid == 1000 and ansible_env.HOME == ansible_user_dir
          - ansible_python.version.minor == 9 and ansible_python_version is match('3.9')
          - ansible_all_ipv4_addresses == ['10.77.0.1'] and ansible_eth0.ipv4.netmask == '255.255.255.0'
          - "'eth0' in ansible_interfaces and ansible_default_ipv4 == {}"
          - ansible_processor_vcpus > 0 and ansible_memtotal_mb > 0 and ansible_date_time.epoch | int > 0
          - ansible_local.site.disk.size == '3' and ansible_facts.ansible_local == ansible_local
- name: Kept for later plays
  hosts: all
  gather_facts: false
  tasks:
    - assert: { that: "hostvars.host1.ansible_os_family == 'Debian'" }
    - meta: clear_facts
- name: A subset, as root
  hosts: all
  become: true
  gather_subset: ["!all"]
  tasks:
    - assert: { that: ["ansible_user_id == 'root'", ansible_memtotal_mb is undefined] }
