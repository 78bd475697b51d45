# prepare: printf '# mine\n a.b = 1\nc.d = 2\n\na.b=3\n' >/srv/sysctl.conf; printf '# mine\nann hard nofile 500\nann  -  nproc  10\n' >/etc/security/limits.conf
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Change a parameter
      ansible.posix.sysctl: {name: a.b, value: true, sysctl_file: /srv/sysctl.conf, reload: false}
    - name: Add a parameter
      sysctl: {name: e.f, value: 1 2, sysctl_file: /srv/sysctl.conf, reload: false}
    - name: Remove a parameter
      sysctl: {name: c.d, state: absent, sysctl_file: /srv/sysctl.conf, reload: false}
    - name: A parameter that the kernel lacks
      sysctl: {name: no.such, value: 1, sysctl_file: /srv/unknown.conf}
      ignore_errors: true
    - name: The same, passed over
      sysctl: {name: no.such, value: 1, sysctl_file: /srv/passed.conf, ignoreerrors: true}
    - name: A higher limit stays
      community.general.pam_limits: {domain: ann, limit_type: hard, limit_item: nofile, value: 100, use_max: true}
    - name: Change a limit
      pam_limits: {domain: ann, limit_type: "-", limit_item: nproc, value: unlimited}
    - name: Add a limit
      pam_limits: {domain: "@crew", limit_type: soft, limit_item: nice, value: -5, comment: why}
    - name: A bad limit
      pam_limits: {domain: ann, limit_type: soft, limit_item: nice, value: 40}
      ignore_errors: true
