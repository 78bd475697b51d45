# runs: first
# prepare: apt-get update -qq && apt-get install -y lab-config=1.0 lab-hello=1.0 lab-app && echo mine >/etc/lab-config.conf
# probe: dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'lab-*'; apt-mark showauto 'lab-*'
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Hold
      dpkg_selections: {name: lab-hello, selection: hold}
      register: result
    - assert:
        that:
          - result.before == 'install' and result.after == 'hold'
    - name: Hold again
      dpkg_selections: {name: lab-hello, selection: hold}
    - name: Foresee an upgrade
      apt: {upgrade: dist}
      check_mode: true
    - name: Upgrade, keeping an edited file
      apt: {upgrade: true}
      register: result
    - assert:
        that:
          - "'1 upgraded' in result.stdout"
    - name: Nothing left to upgrade
      apt: {name: "*", state: latest}
    - name: A held package stays
      apt: {name: lab-hello=2.0}
      ignore_errors: true
    - name: Unless that is allowed
      apt: {name: lab-hello=2.0, allow_change_held_packages: true}
    - name: A downgrade is refused
      apt: {name: lab-hello=1.0}
      ignore_errors: true
    - name: Unless that is allowed too
      apt: {name: lab-hello=1.0, allow_downgrade: true, policy_rc_d: 101}
    - name: A conflict would remove a package
      apt: {name: lab-rival, fail_on_autoremove: true}
      ignore_errors: true
    - name: Remove
      apt: {name: [lab-app, lab-config], state: absent}
    - name: Purge what is left
      apt: {name: lab-config, state: absent, purge: true}
    - name: Remove dependencies
      apt: {autoremove: true}
    - name: None are left
      apt: {autoremove: true}
    - name: List
      package_facts:
    - assert:
        that:
          - "'lab-lib' not in ansible_facts.packages"
          - "ansible_facts.packages['lab-hello'] == [dict(name='lab-hello', version='1.0', arch='all', category='misc', origin='', source='apt')]"
    - name: Clean
      apt: {clean: true}
    - name: A package whose script fails
      apt: {name: lab-broken}
      register: result
      ignore_errors: true
    - assert:
        that:
          - result.rc == 100
